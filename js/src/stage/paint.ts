import type { XY } from "../protocol";
import type { Shown } from "../stream/presenter";
import { freshContext } from "../ui/hooks";
import type { Pane } from "./layout";

/** From this many screen pixels a pixel, each is drawn as a square. */
const CRISP_FROM = 3;

export function paint(
  canvas: HTMLCanvasElement | null,
  size: XY,
  panes: Pane[],
  shown: Shown | null,
) {
  const context = freshContext(canvas, size);
  if (!canvas || !context || !shown) return;
  for (const {
    image,
    window,
    origin,
    scale,
    size: [width, height],
  } of panes) {
    const bitmap = shown.bitmaps[image];
    if (!bitmap) continue;
    context.save();
    context.beginPath();
    context.rect(window.x, window.y, window.width, window.height);
    context.clip();
    context.imageSmoothingEnabled = bitmap.width < width || scale < CRISP_FROM;
    context.drawImage(bitmap, ...origin, width * scale, height * scale);
    context.restore();
  }
  // What is on the canvas, for tests and for the latency benchmark.
  const { frame, inputTime, results } = shown.picture;
  Object.assign(canvas.dataset, { frame, inputTime, previewWidth: results.width });
}

let probe: CanvasRenderingContext2D | null = null;

/** The red, green and blue of a bitmap at a position from 0 to 1. */
export function colorAt(bitmap: ImageBitmap, [u, v]: XY): number[] {
  probe ??= document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const [x, y] = [Math.floor(u * bitmap.width), Math.floor(v * bitmap.height)];
  probe?.drawImage(bitmap, x, y, 1, 1, 0, 0, 1, 1);
  return [...(probe?.getImageData(0, 0, 1, 1).data.slice(0, 3) ?? [])];
}
