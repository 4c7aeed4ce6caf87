// Requests over the widget's custom messages: each has an id and ends in a result or an error.
import type { AnyModel } from "@anywidget/types";
import { signal } from "@preact/signals";
import { onAbort } from "../lifetime";
import type { State } from "../protocol";

const SILENCE_MS = 1200;
const FIRST_TIMEOUT_MS = 4000;
const LONGEST_TIMEOUT_MS = 30_000;
/** For what the user asked for once, and which may have to wait for a cell to end. */
export const PATIENT_MS = 3_600_000;

export type Buffers = DataView<ArrayBuffer>[];
export type Answer<T> = T & { buffers: Buffers };

export class Timeout extends Error {}

interface Message {
  client?: string;
  id?: number;
  error?: string;
  state?: State;
  /** The state after an edit that the kernel made by itself. */
  landed?: State;
}

export class Link {
  /** The kernel owes an answer and has been quiet for a while: a cell runs, or it has died. */
  readonly silent = signal(false);
  onState: (state: State, expected: boolean) => void = () => {};
  private readonly waiting = new Map<number, (message: Message, buffers: Buffers) => void>();
  private nextId = 0;
  private timeoutMs = FIRST_TIMEOUT_MS;
  private silenceTimer: number | undefined;

  constructor(
    private readonly model: AnyModel,
    private readonly client: string,
    private readonly lifetime: AbortSignal,
  ) {
    const receive = (message: Message, buffers: DataView[]) =>
      this.receive(message, buffers as Buffers);
    model.on("msg:custom", receive);
    onAbort(lifetime, () => model.off("msg:custom", receive));
  }

  ask<T = object>(kind: string, body: object = {}, timeoutMs = this.timeoutMs): Promise<Answer<T>> {
    return new Promise((resolve, reject) => {
      if (this.lifetime.aborted) return;
      const id = ++this.nextId;
      const timer = setTimeout(() => {
        this.waiting.delete(id);
        // Requests pile up behind a long cell, so ask less and less often.
        this.timeoutMs = Math.min(LONGEST_TIMEOUT_MS, this.timeoutMs * 1.5);
        reject(new Timeout("The kernel did not answer."));
      }, timeoutMs);
      this.waiting.set(id, (message, buffers) => {
        clearTimeout(timer);
        if (message.error === undefined) resolve({ ...(message as T), buffers });
        else reject(new Error(message.error));
      });
      this.watchSilence();
      try {
        // vidlab/lab/server_extension.py knows a lab's requests by their `vidlab`.
        this.model.send({ ...body, kind, id, client: this.client, vidlab: true });
      } catch (error) {
        // A dead kernel's channel throws. To the caller that is one more unanswered request.
        console.debug("vidlab cannot reach its kernel", error);
      }
    });
  }

  private receive(message: Message, buffers: Buffers) {
    // Every page that shows the lab hears every answer.
    const mine = message.client === this.client;
    const settle = mine ? this.waiting.get(message.id ?? 0) : undefined;
    if (settle) {
      this.waiting.delete(message.id ?? 0);
      this.timeoutMs = Math.max(FIRST_TIMEOUT_MS, this.timeoutMs * 0.9);
    }
    clearTimeout(this.silenceTimer);
    this.silenceTimer = undefined;
    this.silent.value = false;
    if (this.waiting.size) this.watchSilence();
    if (message.state) this.onState(message.state, settle !== undefined);
    if (message.landed) this.onState(message.landed, false);
    settle?.(message, buffers);
  }

  private watchSilence() {
    this.silenceTimer ??= setTimeout(() => {
      this.silent.value = true;
    }, SILENCE_MS);
  }
}
