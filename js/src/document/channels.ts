// A channel is anything that changes over time: one row of the timeline.
import type { Doc, Ease, Field, Key, Keyed, Path, Point, StepType, Value } from "../protocol";

export const CORNERS = ["top left", "top right", "bottom right", "bottom left"];

const OVER_TIME = ["number", "position", "corners", "matrix", "targets", "reference"];

export type Mode = "constant" | "curve" | "track" | "formula" | "array" | "random" | "other";

export interface Channel {
  id: string;
  path: Path;
  owner: string;
  label: string;
  color: string;
  mode: Mode;
  keys: Key[];
  ease: Ease;
  field?: Field;
  point?: Point;
}

export const pathId = (path: Path) => path.join("/");
export const pointPath = (id: string): Path => ["points", id, "position"];
export const keysOf = (value: Value) => (value as Keyed)?.curve ?? (value as Keyed)?.track ?? [];
/** The tracker's own features are not: there are dozens, so they are shown as one. */
export const isLandmark = (point: Point) => !point.feature;
export const isKeyed = (channel: Channel) => channel.mode === "curve" || channel.mode === "track";

export function modeOf(value: Value): Mode {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return "constant";
  if (value.curve) return "curve";
  if (value.track) return "track";
  if (value.expr !== undefined) return "formula";
  if (value.random) return "random";
  return value.held === undefined ? "other" : "array";
}

const axisName = (axis: string | number) => "xy"[Number(axis)];

function partName({ kind, name }: Field, indices: Path): string {
  const [first, ...rest] = indices;
  if (first === undefined) return name;
  if (first === "by_name") return [rest[0], ...rest.slice(1).map(axisName)].join(" ");
  if (kind === "matrix") return `${name} [${indices.join(", ")}]`;
  const axes = (kind === "corners" ? rest : indices).map(axisName);
  return [kind === "corners" ? CORNERS[Number(first)] : name, ...axes].join(" ");
}

function* animated(value: Value, indices: Path = []): Generator<[Value, Path]> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* animated(item, [...indices, index]);
  } else if (typeof value === "object" && value?.by_name) {
    for (const [name, item] of Object.entries(value.by_name)) {
      yield* animated(item, [...indices, "by_name", name]);
    }
  } else if (modeOf(value) !== "constant") yield [value, indices];
}

function channel(path: Path, value: Value) {
  const ease = (value as Keyed).ease ?? "linear";
  return { id: pathId(path), path, mode: modeOf(value), keys: keysOf(value), ease };
}

export function channelsOf(doc: Doc, catalog: StepType[], palette: string[]): Channel[] {
  const channels: Channel[] = [];
  for (const step of doc.steps) {
    for (const field of catalog.find(({ name }) => name === step.step)?.fields ?? []) {
      if (!OVER_TIME.includes(field.kind)) continue;
      for (const [value, indices] of animated(step[field.name] ?? null)) {
        channels.push({
          ...channel(["steps", step.id, field.name, ...indices], value),
          owner: step.step,
          label: partName(field, indices),
          color: palette[(channels.length + 4) % palette.length] as string,
          field,
        });
      }
    }
  }
  for (const point of doc.points.filter(isLandmark)) {
    const { name: label, color } = point;
    channels.push({
      ...channel(pointPath(point.id), point.position),
      owner: "",
      label,
      color,
      point,
    });
  }
  return channels;
}
