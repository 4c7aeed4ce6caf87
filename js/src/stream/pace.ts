// Fits the size and number of moving pictures to what the link and the kernel have shown they can do.
import { signal } from "@preact/signals";
import { clamp } from "../numbers";

const LEVELS = [
  { scale: 1, quality: 85 },
  { scale: 0.7, quality: 75 },
  { scale: 0.5, quality: 65 },
  { scale: 0.35, quality: 55 },
  { scale: 0.25, quality: 45 },
] as const;
const WIDEST_MOVING = 1920;
const SLOW_FRAME_MS = 60;
const QUICK_FRAME_MS = 20;
const WORK_MS = 12;

const blend = (old: number, latest: number) => old + (latest - old) * 0.3;

export class Pace {
  readonly level = signal(0);
  /** How long a request for pictures has been taking. */
  answerMs = 30;
  /** The link's own delay: the least of the recent round trips, less the kernel's work. */
  private delays: number[] = [];
  private frameMs = WORK_MS;
  /** Positive after slow answers in a row, negative after quick ones. */
  private streak = 0;

  get delayMs() {
    return this.delays.length ? Math.min(...this.delays) : 0;
  }

  moving(fullWidth: number) {
    const { scale, quality } = LEVELS[this.level.peek()] ?? LEVELS[0];
    const width = Math.round(Math.min(fullWidth, WIDEST_MOVING) * scale);
    return { width: Math.max(width, Math.min(fullWidth, 96)), quality };
  }

  /** Frames in one request: so few that an edit never waits long behind them. */
  get count() {
    return clamp(Math.floor(Math.max(WORK_MS, this.delayMs / 2) / this.frameMs), 1, 24);
  }

  /**
   * `dragged` pictures need no decoding, so there the kernel's work also shrinks with the size.
   * `frames` is 0 for an answer that says nothing about moving pictures.
   */
  observe(elapsedMs: number, workMs: number, frames: number, dragged: boolean) {
    this.delays = [...this.delays.slice(-199), Math.max(0, elapsedMs - workMs)];
    if (!frames) return;
    const transferMs = Math.max(0, elapsedMs - workMs - this.delayMs);
    this.answerMs = blend(this.answerMs, Math.min(elapsedMs, 1000));
    this.frameMs = blend(this.frameMs, Math.min(200, (workMs + transferMs) / frames));
    const costMs = (transferMs + (dragged ? workMs : 0)) / frames;
    if (costMs > SLOW_FRAME_MS) this.streak = Math.max(0, this.streak) + 1;
    else this.streak = costMs < QUICK_FRAME_MS ? Math.min(0, this.streak) - 1 : 0;
    if (this.streak >= 3 || this.streak <= -12) {
      this.level.value = clamp(this.level.peek() + Math.sign(this.streak), 0, LEVELS.length - 1);
      this.streak = 0;
    }
  }
}
