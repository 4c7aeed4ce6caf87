// Where each picture lies on the stage. Positions are in the full-size picture's own pixels,
// whatever the size of the preview.
import { clamp } from "../numbers";
import type { PaneKind, XY } from "../protocol";

export type Layout = "side" | "wipe" | "result" | "grid";

export const layoutOf = (chosen: Layout | null, clips: number): Layout =>
  chosen && (chosen !== "grid" || clips > 1) ? chosen : clips > 1 ? "grid" : "side";

/** `center` is the point of each picture, from 0 to 1, that lies in the middle of its cell. */
interface Camera {
  zoom: number;
  center: XY;
}

export const FITTED: Camera = { zoom: 1, center: [0.5, 0.5] };

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Pane {
  kind: PaneKind;
  /** Which bitmap it shows: 0 is the source, then come the results. */
  image: number;
  size: XY;
  /** The picture is fitted into `cell`, and only seen within `window`. */
  cell: Box;
  window: Box;
  scale: number;
  origin: XY;
}

const MARGIN = 14;
const LARGEST_PIXEL = 64;

function cells([width, height]: XY, count: number, [w, h]: XY): Box[] {
  const fit = (columns: number) =>
    Math.min(width / columns / w, height / Math.ceil(count / columns) / h);
  const indices = Array.from({ length: count }, (_, index) => index);
  const columns = indices.reduce(
    (best, index) => (fit(index + 1) > fit(best) ? index + 1 : best),
    1,
  );
  const cell = { width: width / columns, height: height / Math.ceil(count / columns) };
  return indices.map((index) => ({
    ...cell,
    x: (index % columns) * cell.width,
    y: Math.floor(index / columns) * cell.height,
  }));
}

function pane(image: number, size: XY, cell: Box, { zoom, center }: Camera): Pane {
  const fit = Math.min((cell.width - MARGIN) / size[0], (cell.height - MARGIN) / size[1]);
  const scale = Math.max(1e-6, fit) * zoom;
  const origin: XY = [
    cell.x + cell.width / 2 - center[0] * size[0] * scale,
    cell.y + cell.height / 2 - center[1] * size[1] * scale,
  ];
  return { kind: image ? "result" : "source", image, size, cell, window: cell, scale, origin };
}

/** `sizes` holds the source's size, then each result's. */
export function arrange(layout: Layout, stage: XY, sizes: XY[], camera: Camera, wipe: number) {
  const [source = [1, 1] as XY] = sizes;
  const images = {
    side: [0, 1],
    wipe: [0, 1],
    result: [1],
    grid: sizes.slice(1).map((_, index) => index + 1),
  }[layout];
  const boxes = cells(stage, layout === "wipe" ? 1 : images.length, source);
  return images.map((image, index) => {
    const cell = boxes[index % boxes.length] as Box;
    const placed = pane(image, sizes[image] ?? source, cell, camera);
    if (layout !== "wipe") return placed;
    const split = cell.width * wipe;
    const side = image ? { x: split, width: cell.width - split } : { width: split };
    return { ...placed, window: { ...cell, ...side } };
  });
}

export const toStage = ({ origin, scale }: Pane, [x, y]: XY): XY => [
  origin[0] + x * scale,
  origin[1] + y * scale,
];

export const toPicture = ({ origin, scale }: Pane, [x, y]: XY): XY => [
  (x - origin[0]) / scale,
  (y - origin[1]) / scale,
];

export const paneAt = (panes: Pane[], [x, y]: XY) =>
  panes.find(({ window: w }) => x >= w.x && x < w.x + w.width && y >= w.y && y < w.y + w.height);

export const isOnPicture = ({ size }: Pane, [x, y]: XY) =>
  x >= 0 && y >= 0 && x < size[0] && y < size[1];

export function panned(camera: Camera, { size, scale }: Pane, by: XY): Camera {
  const axis = (i: 0 | 1) => clamp(camera.center[i] - by[i] / (size[i] * scale), -0.25, 1.25);
  return { ...camera, center: [axis(0), axis(1)] };
}

/** Zooms so that what lies under `at` stays there. */
export function zoomed(camera: Camera, over: Pane, factor: number, at: XY): Camera {
  const zoom = clamp(camera.zoom * factor, 0.25, (LARGEST_PIXEL * camera.zoom) / over.scale);
  const after = pane(over.image, over.size, over.cell, { ...camera, zoom });
  const [x, y] = toStage(after, toPicture(over, at));
  return panned({ ...camera, zoom }, after, [at[0] - x, at[1] - y]);
}

/** The source width at which no pane has to enlarge its preview, up to the source's own. */
export function neededWidth(panes: Pane[], sourceWidth: number): number {
  const scale = Math.max(...panes.map((each) => each.scale)) * devicePixelRatio;
  // In steps, so that a small change of size does not ask for every frame again.
  const stepped = 2 ** (Math.ceil(Math.log2(scale) * 4) / 4);
  return clamp(Math.round(sourceWidth * stepped), Math.min(32, sourceWidth), sourceWidth);
}
