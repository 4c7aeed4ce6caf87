import { computed, type ReadonlySignal, signal } from "@preact/signals";
import { clamp } from "../numbers";
import type { XY } from "../protocol";

/** Room at both ends, so that a key on the first or last frame can be grabbed. */
const PAD_PX = 14;
const FEWEST_FRAMES = 4;

/** The frames that the timeline shows. */
export class TimeAxis {
  private readonly chosen = signal<XY | null>(null);
  readonly span = computed((): XY => this.chosen.value ?? [0, Math.max(1, this.last.value)]);

  constructor(private readonly last: ReadonlySignal<number>) {}

  fit() {
    this.chosen.value = null;
  }

  zoom(factor: number, around: number) {
    const [start, stop] = this.span.peek();
    const length = Math.max(FEWEST_FRAMES, (stop - start) / factor);
    this.show(around - ((around - start) * length) / (stop - start), length);
  }

  pan(frames: number) {
    const [start, stop] = this.span.peek();
    this.show(start + frames, stop - start);
  }

  private show(start: number, length: number) {
    const last = this.last.peek();
    const first = clamp(start, 0, last - length);
    this.chosen.value = length >= last ? null : [first, first + length];
  }
}

/** A linear map between values and pixels. */
export class Scale {
  readonly perUnit: number;

  constructor(
    readonly domain: XY,
    private readonly pixels: XY,
  ) {
    this.perUnit = (pixels[1] - pixels[0]) / (domain[1] - domain[0]);
  }

  to(value: number) {
    return this.pixels[0] + (value - this.domain[0]) * this.perUnit;
  }

  from(pixel: number) {
    return this.domain[0] + (pixel - this.pixels[0]) / this.perUnit;
  }
}

export const timeScale = (span: XY, width: number) =>
  new Scale(span, [PAD_PX, Math.max(PAD_PX + 1, width - PAD_PX)]);

/** The least and greatest of `values` with a margin; never of zero height. */
export function fitted(values: (number | null | undefined)[], margin: number): XY {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (typeof value === "number") [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  if (low > high) return [-1, 1];
  const room = high - low > 1e-9 ? (high - low) * margin : Math.max(Math.abs(high) / 2, 1);
  return [low - room, high + room];
}
