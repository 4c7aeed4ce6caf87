import type { XY } from "./protocol";

export const clamp = (value: number, low: number, high: number) =>
  Math.min(high, Math.max(low, value));

export const round = (value: number, digits: number) =>
  Math.round(value * 10 ** digits) / 10 ** digits;

/** A hundredth of a pixel is finer than any zoom shows, and keeps exported code short. */
export const tidyPosition = ([x, y]: XY): XY => [round(x, 2), round(y, 2)];

/** An SVG path through `points`, lifted where one is missing. */
export const polyline = (points: (XY | null)[]) =>
  points
    .map((xy, index) => (xy ? `${points[index - 1] ? "L" : "M"}${tidyPosition(xy)}` : ""))
    .join("");

/** Short enough for a field, and never in exponent form for everyday values. */
export const format = (value: number) =>
  String(Math.abs(value) >= 1 ? round(value, 3) : Number(value.toPrecision(3)));

/** Round tick values (1, 2 or 5 times a power of ten) between `low` and `high`. */
export function ticks(low: number, high: number, most: number, smallest = 0): number[] {
  const rough = (high - low) / Math.max(1, most);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(smallest, ([1, 2, 5].find((m) => m * power >= rough) ?? 10) * power);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count || 0 }, (_, index) => (first + index) * step);
}

// crypto.randomUUID is missing on plain http://host.
export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("");
