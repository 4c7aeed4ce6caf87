// Compressed frames under a byte budget.
import { signal } from "@preact/signals";
import type { Overlay, PaneKind, XY } from "../protocol";
import type { Bytes } from "./decode";

const BUDGET_BYTES = 96 * 2 ** 20;
const MOST_FRAMES = 3000;

export interface Encoded {
  images: Bytes[];
  /** The width that the source was scaled to for these pictures. */
  width: number;
  lossless: boolean;
}

/** Where the points are on a run of frames, in both panes. */
export class Positions {
  constructor(
    readonly ids: string[],
    private readonly first: number,
    private readonly data: Float32Array,
  ) {}

  at(id: string, pane: PaneKind, frame: number): XY | null {
    const index = this.ids.indexOf(id);
    const row = (frame - this.first) * 2 + (pane === "result" ? 1 : 0);
    const offset = (row * this.ids.length + index) * 2;
    const [x = Number.NaN, y = Number.NaN] = [this.data[offset], this.data[offset + 1]];
    return index < 0 || !Number.isFinite(x + y) ? null : [x, y];
  }
}

/** One frame with all that is drawn over it, so that the two cannot drift apart. */
export interface Picture extends Overlay {
  frame: number;
  epoch: number;
  revision: number;
  inputTime: number;
  source: Encoded;
  results: Encoded;
  sizes: XY[];
  positions: Positions;
  /** The selected step and the trail length that the overlay was made for. */
  step: string | null;
  trail: number;
}

const bytesOf = ({ source, results }: Picture) =>
  [...source.images, ...results.images].reduce((sum, image) => sum + image.length, 0);

export class FrameCache {
  readonly pictures = new Map<number, Picture>();
  /** Changes whenever `pictures` does. */
  readonly version = signal(0);
  bytes = 0;

  /** How many frames can be fetched ahead without pushing each other out. */
  get room(): number {
    const average = this.bytes / Math.max(1, this.pictures.size);
    return Math.floor(0.5 * Math.min(MOST_FRAMES, BUDGET_BYTES / Math.max(1, average)));
  }

  /** `wait` says how long until a frame is needed; the longest waits are dropped first. */
  add(pictures: Picture[], wait: (frame: number) => number) {
    for (const picture of pictures) {
      this.drop(picture.frame);
      this.pictures.set(picture.frame, picture);
      this.bytes += bytesOf(picture);
    }
    if (this.fullness > 1) {
      const frames = [...this.pictures.keys()].sort((a, b) => wait(a) - wait(b));
      while (frames.length > 1 && this.fullness > 0.9) this.drop(frames.pop() as number);
    }
    this.version.value++;
  }

  clear() {
    this.pictures.clear();
    this.bytes = 0;
    this.version.value = this.version.peek() + 1;
  }

  private get fullness() {
    return Math.max(this.bytes / BUDGET_BYTES, this.pictures.size / MOST_FRAMES);
  }

  private drop(frame: number) {
    const old = this.pictures.get(frame);
    if (old) this.bytes -= bytesOf(old);
    this.pictures.delete(frame);
  }
}
