// Edits of points, as ops.
import { randomId } from "../numbers";
import type { Doc, Op, PaneKind, Path, Point, StepType, Value, XY } from "../protocol";
import { isLandmark, pointPath } from "./channels";
import { keysOp } from "./keys";

export function newPoint(doc: Doc, palette: string[]): Point {
  const landmarks = doc.points.filter(isLandmark);
  let number = landmarks.length + 1;
  while (doc.points.some(({ name }) => name === `point ${number}`)) number++;
  const unused = palette.find((color) => landmarks.every((point) => point.color !== color));
  return {
    id: randomId(),
    name: `point ${number}`,
    color: unused ?? (palette[landmarks.length % palette.length] as string),
    position: { track: [], ease: "linear" },
    dense: null,
  };
}

/** Points live on the source, so the kernel takes a position on the result back there. */
export function placePoint(id: string, frame: number, xy: XY | null, pane: PaneKind): Op {
  if (xy && pane === "result") return { op: "place", point: id, frame, xy };
  return keysOp({ path: pointPath(id), mode: "track" }, [{ frame, xy }]);
}

/** The ops that put `to` wherever `value` names the point `from`. */
function renamed(value: Value, path: Path, from: string, to: string): Op[] {
  if (value === from) return [{ op: "set", path, value: to }];
  if (Array.isArray(value))
    return value.flatMap((item, i) => renamed(item, [...path, i], from, to));
  if (typeof value !== "object" || !value?.by_name) return [];
  const swap = (name: Value) => (name === from ? to : name);
  const entries = Object.entries(value.by_name).map((entry) => entry.map(swap));
  return [{ op: "set", path: [...path, "by_name"], value: Object.fromEntries(entries) }];
}

/** Steps that follow the point keep following it. */
export function renamePoint(doc: Doc, catalog: StepType[], point: Point, name: string): Op[] {
  const uses = doc.steps.flatMap((step) =>
    (catalog.find((type) => type.name === step.step)?.fields ?? [])
      .filter((field) => !field.choices)
      .flatMap((field) =>
        renamed(step[field.name] ?? null, ["steps", step.id, field.name], point.name, name),
      ),
  );
  return [{ op: "set", path: ["points", point.id, "name"], value: name }, ...uses];
}
