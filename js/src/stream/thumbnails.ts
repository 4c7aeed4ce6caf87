// The timeline's small pictures, fetched one at a time when the kernel has nothing better to do.
import { signal } from "@preact/signals";
import type { Link } from "./link";

const MOST_KEPT = 200;

export class Thumbnails {
  /** By frame; null where the frame could not be read. */
  readonly bitmaps = new Map<number, ImageBitmap | null>();
  readonly version = signal(0);
  private wanted: number[] = [];
  private fetching = false;
  private generation = 0;

  constructor(
    private readonly link: Link,
    private readonly changed: () => void,
  ) {}

  get pending() {
    return this.next !== undefined;
  }

  private get next() {
    return this.wanted.find((frame) => !this.bitmaps.has(frame));
  }

  want(frames: number[]) {
    this.wanted = frames;
    this.changed();
  }

  async fetchOne() {
    const { next: frame, generation } = this;
    if (frame === undefined || this.fetching) return;
    this.fetching = true;
    const bitmap = await this.link
      .ask("thumbnail", { frame })
      .then(({ buffers }) => createImageBitmap(new Blob(buffers)))
      .catch(() => null);
    this.fetching = false;
    if (generation === this.generation && (bitmap || !this.link.silent.value)) {
      this.bitmaps.set(frame, bitmap);
    } else bitmap?.close();
    this.keepNewest(MOST_KEPT);
    this.changed();
  }

  clear() {
    this.generation++;
    this.keepNewest(0);
  }

  private keepNewest(count: number) {
    for (const [frame, bitmap] of this.bitmaps) {
      if (this.bitmaps.size <= count) break;
      bitmap?.close();
      this.bitmaps.delete(frame);
    }
    this.version.value = this.version.peek() + 1;
  }
}
