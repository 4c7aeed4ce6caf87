// Finished edits stay in localStorage until the kernel has them on disk, so they outlive it.
import { signal } from "@preact/signals";
import type { Edit, State } from "../protocol";

const PREFIX = "vidlab-outbox:";

/** Edits that some page could not deliver. */
export interface Stranded {
  key: string;
  lab: string;
  file: string | null;
  footage: string;
  seconds: number;
  edits: Edit[];
}

function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch (error) {
    // Sandboxed frames deny storage. Edits are still queued in memory.
    console.warn("vidlab cannot keep unsent edits in this browser", error);
    return undefined;
  }
}

export const forget = (stranded: Stranded) =>
  withStorage((storage) => storage.removeItem(stranded.key));

export class Outbox {
  readonly edits = signal<Edit[]>([]);
  private readonly key: string;

  constructor(author: string) {
    this.key = PREFIX + author;
  }

  add(edits: Edit[], state: State) {
    this.store([...this.edits.peek(), ...edits], state);
  }

  /** Drops what the kernel has dealt with. */
  confirm(state: State) {
    const before = this.edits.peek();
    const left = before.filter((edit) => edit.serial > (state.applied[edit.author] ?? 0));
    if (left.length < before.length) this.store(left, state);
  }

  stranded(state: State): Stranded[] {
    const found = withStorage((storage) =>
      Object.keys(storage)
        .filter((key) => key.startsWith(PREFIX) && key !== this.key)
        .map((key): Stranded => JSON.parse(storage.getItem(key) ?? "{}")),
    );
    return (found ?? [])
      .filter((entry) => entry.footage === state.footage.key)
      .sort((a, b) => a.seconds - b.seconds);
  }

  private store(edits: Edit[], state: State) {
    const record: Stranded = {
      key: this.key,
      lab: state.lab,
      file: state.file?.key ?? null,
      footage: state.footage.key,
      seconds: Date.now() / 1000,
      edits,
    };
    if (edits.length) withStorage((storage) => storage.setItem(this.key, JSON.stringify(record)));
    else forget(record);
    this.edits.value = edits;
  }
}
