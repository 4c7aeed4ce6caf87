// Edits of points, as ops.
import { randomId } from "../numbers";
import type { Doc, Op, PaneKind, Path, Point, StepType, Value, XY } from "../protocol";
import { PALETTE, paletteColor, pointPath } from "./channels";
import { keysOp } from "./keys";

export function newPoint(doc: Doc): Point {
  let number = doc.points.length + 1;
  while (doc.points.some(({ name }) => name === `point ${number}`)) number++;
  const unused = PALETTE.find((color) => doc.points.every((point) => point.color !== color));
  return {
    id: randomId(),
    name: `point ${number}`,
    color: unused ?? paletteColor(doc.points.length),
    position: { track: [], ease: "linear" },
    dense: null,
  };
}

/** Points live on the source, so the kernel takes a position on the result back there. */
export function placePoint(id: string, frame: number, xy: XY | null, pane: PaneKind): Op {
  if (xy && pane === "result") return { op: "place", point: id, frame, xy };
  return keysOp({ path: pointPath(id), mode: "track" }, [{ frame, xy }]);
}

function mentions(value: Value, name: string, path: Path): Path[] {
  if (value === name) return [path];
  if (!Array.isArray(value)) return [];
  return value.flatMap((item, index) => mentions(item, name, [...path, index]));
}

/** Steps that follow the point keep following it. */
export function renamePoint(doc: Doc, catalog: StepType[], point: Point, name: string): Op[] {
  const uses = doc.steps.flatMap((step) =>
    (catalog.find((type) => type.name === step.step)?.fields ?? []).flatMap((field) =>
      mentions(step[field.name] ?? null, point.name, ["steps", step.id, field.name]),
    ),
  );
  return [["points", point.id, "name"], ...uses].map((path) => ({ op: "set", path, value: name }));
}
