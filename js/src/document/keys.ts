// Edits of keys, as ops. Nothing here evaluates a curve.
import type { Ease, Key, Op, Path, Value, XY } from "../protocol";
import { type Channel, keysOf, modeOf } from "./channels";

/** Selected frames, by channel id. */
export type KeySelection = ReadonlyMap<string, ReadonlySet<number>>;

export const selectionOf = (entries: [Channel, Key[]][]): KeySelection =>
  new Map(entries.map(([channel, keys]) => [channel.id, new Set(keys.map((key) => key.frame))]));

export const selectedKeys = (channels: Channel[], selection: KeySelection): [Channel, Key[]][] =>
  channels
    .map((channel): [Channel, Key[]] => [
      channel,
      channel.keys.filter((key) => selection.get(channel.id)?.has(key.frame)),
    ])
    .filter(([, keys]) => keys.length > 0);

export const keysOp = (
  { path, mode }: Pick<Channel, "path" | "mode">,
  put: Key[],
  drop: Key[] = [],
): Op => ({ op: "keys", path: [...path, mode], put, drop: drop.map((key) => key.frame) });

/** Sets a key, keeping the easing and handles of one that is already on that frame. */
export function setKey(path: Path, value: Value, frame: number, to: number | XY | null): Op {
  const mode = typeof to === "number" ? "curve" : "track";
  const old = keysOf(value).find((key) => key.frame === frame);
  const key = typeof to === "number" ? { ...old, frame, value: to } : { frame, xy: to };
  if (modeOf(value) === mode) return keysOp({ path, mode }, [key]);
  return {
    op: "set",
    path,
    value: { [mode]: [key], ease: mode === "curve" ? "smooth" : "linear" },
  };
}

/** Without its last key, a parameter is a constant again and a clicked point is gone. */
export function deleteKeys(channel: Channel, keys: Key[]): Op {
  if (keys.length < channel.keys.length || channel.point?.dense) return keysOp(channel, [], keys);
  if (channel.point) return { op: "remove", path: ["points", channel.point.id] };
  return { op: "set", path: channel.path, value: keys[0]?.value ?? keys[0]?.xy ?? null };
}

/** A track has one easing; on a curve each key eases the stretch after it. */
export function easeKeys(channel: Channel, keys: Key[], ease: Ease): Op {
  if (channel.mode === "track") return { op: "set", path: [...channel.path, "ease"], value: ease };
  return keysOp(
    channel,
    keys.map(({ frame, value }) => ({ frame, value, ease })),
  );
}

/** A key's number on one of its channel's lines: a track has two, x and y. */
export const keyValue = (key: Key, line: number) => key.value ?? key.xy?.[line];

export function withValue(key: Key, line: number, value: number): Key {
  if (key.value !== undefined) return { ...key, value };
  return key.xy ? { ...key, xy: key.xy.with(line, value) as XY } : key;
}
