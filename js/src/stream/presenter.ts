// Picks the cached picture to show and decodes it. Only that one is ever held as bitmaps.
import { effect, signal } from "@preact/signals";
import { onAbort } from "../lifetime";
import type { Picture } from "./cache";
import { decode } from "./decode";
import type { Link } from "./link";
import type { Player } from "./player";
import type { Stream } from "./stream";

const LOOK_BACK_FRAMES = 30;

export interface Shown {
  picture: Picture;
  /** The source, then each result. */
  bitmaps: ImageBitmap[];
}

const imagesOf = (picture: Picture) => [...picture.source.images, ...picture.results.images];

export class Presenter {
  readonly shown = signal<Shown | null>(null);
  private wanted: Picture | undefined;
  private decoding = false;
  private seen: Picture | null = null;

  constructor(
    private readonly stream: Stream,
    private readonly player: Player,
    private readonly link: Link,
    lifetime: AbortSignal,
  ) {
    const stop = effect(() => {
      stream.cache.version.value;
      this.wanted = this.choose() ?? this.wanted;
      void this.decode();
    });
    onAbort(lifetime, stop, () => {
      this.wanted = undefined;
      this.show(null);
    });
  }

  private choose(): Picture | undefined {
    const { pictures } = this.stream.cache;
    const frame = this.player.frame.value;
    const arrived = this.stream.latest === this.seen ? null : this.stream.latest;
    this.seen = this.stream.latest;
    // Going back to an older edit's picture would flicker, unless nothing newer is coming.
    const oldest = this.link.silent.value ? 0 : (this.wanted?.epoch ?? 0);
    const usable = (picture?: Picture | null) =>
      picture && picture.epoch >= oldest ? picture : undefined;
    const due = usable(pictures.get(frame));
    if (due) return due;
    if (this.player.playing.value) {
      for (let back = 1; back <= LOOK_BACK_FRAMES; back++) {
        const late = usable(pictures.get(this.player.after(frame, -back)));
        if (late) return late;
      }
    }
    return usable(arrived);
  }

  private async decode() {
    const picture = this.wanted;
    const before = this.shown.peek();
    if (this.decoding || !picture || picture === before?.picture) return;
    this.decoding = true;
    try {
      const known = before ? imagesOf(before.picture) : [];
      const bitmaps = await Promise.all(
        imagesOf(picture).map((image) => before?.bitmaps[known.indexOf(image)] ?? decode(image)),
      );
      if (this.wanted && this.shown.peek() === before) this.show({ picture, bitmaps });
      else for (const bitmap of bitmaps) bitmap.close();
    } finally {
      this.decoding = false;
    }
    void this.decode();
  }

  private show(shown: Shown | null) {
    const before = this.shown.peek();
    this.shown.value = shown;
    for (const bitmap of before?.bitmaps ?? []) {
      if (!shown?.bitmaps.includes(bitmap)) bitmap.close();
    }
  }
}
