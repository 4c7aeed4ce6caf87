// Earlier work on the same footage: the kernel's recovery copies and edits stranded in the browser.
import { signal } from "@preact/signals";
import type { Offer, State } from "../protocol";
import type { Link } from "../stream/link";
import type { Editor } from "./editor";
import { forget, type Stranded } from "./outbox";

export interface Recoverable extends Offer {
  stranded: Stranded[];
}

export class Recovery {
  readonly offers = signal<Recoverable[]>([]);

  constructor(
    private readonly editor: Editor,
    private readonly link: Link,
  ) {}

  /** Delivers the edits that were meant for this lab or its file, and offers the rest. */
  gather(state: State, copies: Offer[]) {
    const offers = copies.map((copy): Recoverable => ({ ...copy, stranded: [] }));
    for (const entry of this.editor.outbox.stranded(state)) {
      const offer = offers.find(({ lab }) => lab === entry.lab);
      if (entry.lab === state.lab || entry.file === state.file?.key) this.deliver(entry);
      else if (offer) offer.stranded.push(entry);
      else {
        const { lab, seconds } = entry;
        offers.push({ lab, seconds, summary: "unsent edits", stranded: [entry] });
      }
    }
    this.offers.value = offers.sort((a, b) => b.seconds - a.seconds);
  }

  restore(offer: Recoverable) {
    const optional = offer.stranded.length > 0;
    this.editor.commit("Restore", [{ op: "restore", copy: offer.lab, optional }]);
    for (const entry of offer.stranded) this.deliver(entry);
    this.offers.value = [];
  }

  async discard(offer: Recoverable) {
    this.offers.value = this.offers.value.filter((other) => other !== offer);
    offer.stranded.forEach(forget);
    await this.link.ask("discard", { copy: offer.lab });
  }

  private deliver(entry: Stranded) {
    this.editor.enqueue(entry.edits);
    forget(entry);
  }
}
