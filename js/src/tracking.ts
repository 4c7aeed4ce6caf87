// Tracking runs in the kernel. This starts it, and asks how it goes until its result is an edit.
import { computed, effect, signal } from "@preact/signals";
import type { Editor } from "./document/editor";
import { onAbort } from "./lifetime";
import type { JobStatus, Point } from "./protocol";
import { type Link, PATIENT_MS } from "./stream/link";

const POLL_MS = 100;

type Order = { points: string[] } | { stabilize: true } | { cancel: true };

/** A point that came with its positions, as from a track file, is never tracked. */
export const isTrackable = (point: Point) => !point.dense || Boolean(point.stale);

export class Tracking {
  readonly job = signal<JobStatus | null>(null);
  /** It waits for the edits on their way, which may hold the very keys to track from. */
  private readonly order = signal<Order | null>(null);
  private readonly asking = signal(0);
  readonly busy = computed(
    () => this.job.value !== null || this.order.value !== null || this.asking.value > 0,
  );
  private timer: number | undefined;

  constructor(
    private readonly link: Link,
    private readonly editor: Editor,
    lifetime: AbortSignal,
  ) {
    // Another page may have left a job running, so the first state is a reason to ask too.
    const reason = computed(() => {
      const state = editor.state.value;
      return state && (state.doc.points.some(({ stale }) => stale) ? state.revision : -1);
    });
    onAbort(
      lifetime,
      reason.subscribe((value) => value !== null && void this.ask()),
      effect(() => {
        const order = this.order.value;
        if (!order || editor.outbox.edits.value.length) return;
        void this.ask(order);
        this.order.value = null;
      }),
    );
  }

  follow(points: Point[]) {
    const ids = points.filter(isTrackable).map(({ id }) => id);
    if (ids.length) this.order.value = { points: ids };
  }

  stabilize() {
    this.order.value = { stabilize: true };
  }

  cancel() {
    void this.ask({ cancel: true });
  }

  private async ask(order?: Order) {
    const { editor } = this;
    this.asking.value = this.asking.peek() + 1;
    try {
      const job = await this.link.ask<JobStatus>("track", order, PATIENT_MS);
      this.job.value = job.status === "running" ? job : null;
      if (job.status === "failed") editor.problem.value = job.message;
    } catch (error) {
      editor.problem.value = (error as Error).message;
    }
    this.asking.value--;
    clearTimeout(this.timer);
    if (this.job.value) this.timer = setTimeout(() => this.ask(), POLL_MS);
  }
}
