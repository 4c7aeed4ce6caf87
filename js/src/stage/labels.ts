// Which points' names fit on the stage without running into each other or into a point.
import type { XY } from "../protocol";

const LETTER_WIDTH = 6.5;
const LINE_HEIGHT = 12;
/** From a point to where its name begins. */
export const LABEL_OFFSET: XY = [11, -8];

export interface Label {
  id: string;
  name: string;
  at: XY;
}

const reaches = (left: Label, right: Label) =>
  right.at[0] - left.at[0] < left.name.length * LETTER_WIDTH;

const collide = (a: Label, b: Label) =>
  Math.abs(a.at[1] - b.at[1]) < LINE_HEIGHT && reaches(a, b) && reaches(b, a);

/** A marker is about as large as a letter whose line is a little lower. */
const asLetter = ({ id, at: [x, y] }: Label): Label => ({
  id,
  name: "o",
  at: [x - LABEL_OFFSET[0] - LETTER_WIDTH / 2, y - LABEL_OFFSET[1] + LINE_HEIGHT / 3],
});

/** The ids of those that fit. The selected one always does; after it, earlier ones win. */
export function legible(labels: Label[], selected: string | null): Set<string> {
  const kept = labels.filter(({ id }) => id === selected);
  const markers = labels.map(asLetter);
  for (const label of labels) {
    const hits = (other: Label) => collide(label, other);
    if (!kept.some(hits) && !markers.some(hits)) kept.push(label);
  }
  return new Set(kept.map(({ id }) => id));
}
