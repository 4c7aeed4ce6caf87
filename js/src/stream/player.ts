// The browser's clock: which frame is due, whatever the kernel is doing.
import { computed, signal } from "@preact/signals";
import { clamp } from "../numbers";
import type { Footage, XY } from "../protocol";

export class Player {
  readonly footage = signal<Footage | null>(null);
  readonly frame = signal(0);
  readonly playing = signal(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  readonly speed = signal(1);
  /** First and last frame of the loop, when the user has set one. */
  readonly loop = signal<XY | null>(null);
  readonly last = computed(() => (this.footage.value?.frames ?? 1) - 1);
  readonly range = computed((): XY => this.loop.value ?? [0, this.last.value]);
  /** Each frame's time, for footage whose frames are not evenly spaced. */
  times: Float64Array | null = null;
  private seconds = 0;

  get fps() {
    return this.footage.peek()?.fps ?? 30;
  }

  load(footage: Footage) {
    this.times = null;
    this.footage.value = footage;
    this.seek(this.frame.peek());
  }

  timeOf(frame: number): number {
    if (!this.times) return frame / this.fps;
    return this.times[frame] ?? (this.times.at(-1) ?? 0) + 1 / this.fps;
  }

  seek(frame: number) {
    const within = clamp(Math.round(frame), 0, this.last.peek());
    this.seconds = this.timeOf(within);
    this.frame.value = within;
  }

  pauseAt(frame = this.frame.peek()) {
    this.playing.value = false;
    this.seek(frame);
  }

  toggle() {
    this.playing.value = !this.playing.value;
  }

  setLoop(first: number, last: number) {
    const end = this.last.peek();
    const range = [first, last].map((frame) => clamp(Math.round(frame), 0, end));
    const [low, high] = [Math.min(...range), Math.max(...range)];
    this.loop.value = low === 0 && high === end ? null : [low, high];
  }

  /** The frame that plays `offset` frames after `frame`, or before it. */
  after(frame: number, offset: number): number {
    const [first, last] = this.range.peek();
    const length = last - first + 1;
    return first + ((((clamp(frame, first, last) - first + offset) % length) + length) % length);
  }

  /** Runs the clock until the returned function is called. */
  run(): () => void {
    let before: number | undefined;
    const tick = (now: number) => {
      this.advance((now - (before ?? now)) / 1000);
      before = now;
      request = requestAnimationFrame(tick);
    };
    let request = requestAnimationFrame(tick);
    return () => cancelAnimationFrame(request);
  }

  private advance(elapsed: number) {
    let [low, high] = this.range.peek();
    const start = this.timeOf(low);
    const duration = this.timeOf(high + 1) - start;
    const inside = this.frame.peek() >= low && this.frame.peek() <= high;
    const played = inside ? this.seconds - start + elapsed * this.speed.peek() : 0;
    this.seconds = start + (Math.max(0, played) % duration || 0);
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.timeOf(middle) <= this.seconds + 1e-9) low = middle;
      else high = middle - 1;
    }
    this.frame.value = low;
  }
}
