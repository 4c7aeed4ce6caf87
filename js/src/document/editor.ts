// The document as the user sees it: the kernel's, then edits on their way, then the drag in hand.
import { batch, computed, signal } from "@preact/signals";
import type { Doc, Edit, Op, Patch, State } from "../protocol";
import { isLandmark } from "./channels";
import { Outbox } from "./outbox";
import { patched } from "./patch";

const EMPTY: Doc = { steps: [], points: [], fill: 0, interpolation: "linear", seed: 0 };

export class Editor {
  readonly state = signal<State | null>(null);
  readonly draft = signal<Op[] | null>(null);
  /** The kernel's latest reading of a drag's commands, shown until the drag is confirmed. */
  readonly worked = signal<Patch[]>([]);
  readonly problem = signal<string | null>(null);
  /** Grows whenever the pictures rendered so far stop being right. */
  readonly epoch = signal(0);
  /** When the user made the change that began this epoch, on the `performance.now()` clock. */
  inputTime = 0;
  readonly outbox: Outbox;
  private serial = 0;

  readonly finished = computed(() =>
    patched(
      this.state.value?.doc ?? EMPTY,
      this.outbox.edits.value.flatMap((edit) => edit.ops),
    ),
  );
  readonly doc = computed(() =>
    patched(this.finished.value, [...this.worked.value, ...(this.draft.value ?? [])]),
  );
  /** Unlike `doc`, it stays the same while a step is edited. */
  readonly points = computed(() => this.doc.value.points);
  readonly landmarks = computed(() => this.points.value.filter(isLandmark));

  constructor(private readonly author: string) {
    this.outbox = new Outbox(author);
  }

  /** Takes the kernel's state. `expected` says that it answers this page's own request. */
  receive(state: State, expected: boolean) {
    const before = this.state.peek();
    if (before && state.serial <= before.serial) return;
    batch(() => {
      this.state.value = state;
      this.outbox.confirm(state);
      this.worked.value = [];
      if (!expected && state.revision !== before?.revision) this.epoch.value++;
    });
  }

  /** Shows `ops` without keeping them; null ends that. Each call replaces the one before. */
  preview(ops: Op[] | null, inputTime = performance.now()) {
    if (JSON.stringify(ops) === JSON.stringify(this.draft.peek())) return;
    this.inputTime = inputTime;
    batch(() => {
      this.draft.value = ops;
      if (!ops) this.worked.value = [];
      this.epoch.value++;
    });
  }

  /** One transaction, and one step of undo. */
  commit(label: string, ops: Op[]) {
    if (ops.length) this.enqueue([{ author: this.author, serial: ++this.serial, label, ops }]);
    else this.preview(null);
  }

  enqueue(edits: Edit[]) {
    const state = this.state.peek();
    if (!state) return;
    batch(() => {
      this.outbox.add(edits, state);
      this.draft.value = null;
      this.problem.value = null;
      this.epoch.value++;
    });
  }
}
