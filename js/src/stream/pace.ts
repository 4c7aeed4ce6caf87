// Fits the size and number of moving pictures to what the link and the kernel have shown they can do.
import { signal } from "@preact/signals";
import { clamp } from "../numbers";
import type { Link } from "./link";

const LEVELS = [
  { scale: 1, quality: 85 },
  { scale: 0.7, quality: 75 },
  { scale: 0.5, quality: 65 },
  { scale: 0.35, quality: 55 },
  { scale: 0.25, quality: 45 },
] as const;
const WIDEST_MOVING = 1920;
const SLOW_FRAME_MS = 60;
const QUICK_FRAME_MS = 25;
const PING_EVERY_MS = 2000;
const WORK_MS = 25;
const FAR_MS = 30;

const blend = (old: number, latest: number) => old + (latest - old) * 0.3;

export class Pace {
  readonly level = signal(0);
  /** How long a request for pictures has been taking. */
  answerMs = 30;
  /** The link's own delay, whatever a message's size. */
  private delayMs = 0;
  private pingedAt = -Infinity;
  private frameMs = WORK_MS;
  private totalWorkMs = 0;
  /** Positive after slow answers in a row, negative after quick ones. */
  private streak = 0;

  moving(fullWidth: number) {
    const { scale, quality } = LEVELS[this.level.peek()] ?? LEVELS[0];
    const width = Math.round(Math.min(fullWidth, WIDEST_MOVING) * scale);
    return { width: Math.max(width, Math.min(fullWidth, 96)), quality };
  }

  /** Whether an answer spends its time on the wire, where a second request does not hold it up. */
  get isFar() {
    return this.delayMs > FAR_MS;
  }

  /** Frames in one request: so few that an edit never waits long behind them. */
  get count() {
    return clamp(Math.floor(Math.max(WORK_MS, this.delayMs / 2) / this.frameMs), 1, 24);
  }

  /** Only an empty message tells a long link, which small pictures do not help, from a narrow one. */
  async ping(link: Link) {
    const began = performance.now();
    if (began - this.pingedAt < PING_EVERY_MS || link.silent.peek()) return;
    this.pingedAt = began;
    const answered = await link.ask("ping").catch(() => false);
    if (answered) this.delayMs = performance.now() - began;
  }

  /**
   * Times a request; call the result with its answer. `frames` is 0 if that holds no moving
   * pictures. With `workShrinks`, smaller pictures would also be less work: none are decoded.
   */
  time() {
    const [began, workBefore] = [performance.now(), this.totalWorkMs];
    return (workMs: number, frames: number, workShrinks: boolean) => {
      const elapsedMs = performance.now() - began;
      this.totalWorkMs += workMs;
      this.delayMs = Math.min(this.delayMs, Math.max(0, elapsedMs - workMs));
      if (!frames) return;
      // The request may also have waited for the kernel's work on the one before it.
      const transferMs = Math.max(0, elapsedMs - (this.totalWorkMs - workBefore) - this.delayMs);
      this.answerMs = blend(this.answerMs, Math.min(elapsedMs, 1000));
      this.frameMs = blend(this.frameMs, Math.min(200, (workMs + transferMs) / frames));
      this.judge((transferMs + (workShrinks ? workMs : 0)) / frames);
    };
  }

  private judge(frameMs: number) {
    // A very slow answer counts double.
    const slowness = Math.min(2, Math.floor(frameMs / SLOW_FRAME_MS));
    if (slowness) this.streak = Math.max(0, this.streak) + slowness;
    else this.streak = frameMs < QUICK_FRAME_MS ? Math.min(0, this.streak) - 1 : 0;
    if (Math.abs(this.streak) < 6) return;
    this.level.value = clamp(this.level.peek() + Math.sign(this.streak), 0, LEVELS.length - 1);
    this.streak = 0;
  }
}
