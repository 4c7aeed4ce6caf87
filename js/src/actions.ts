// Commands that both a key and a button can give.
import { batch } from "@preact/signals";
import { type Channel, isKeyed, pointPath } from "./document/channels";
import { deleteKeys, keysOp } from "./document/keys";
import { newPoint, placePoint } from "./document/points";
import type { Key, PaneKind, Path, XY } from "./protocol";
import type { Session } from "./session";
import { PATIENT_MS } from "./stream/link";

/** Edits on their way may be adding to the history, so then the kernel decides. */
export const canTravel = ({ editor }: Session, op: "undo" | "redo") =>
  Boolean(editor.state.value?.[op]) || editor.outbox.edits.value.length > 0;

export function undo(session: Session) {
  if (canTravel(session, "undo")) session.editor.commit("Undo", [{ op: "undo" }]);
}

export function redo(session: Session) {
  if (canTravel(session, "redo")) session.editor.commit("Redo", [{ op: "redo" }]);
}

export const stepBy = ({ player }: Session, frames: number) =>
  player.pauseAt(player.frame.value + frames);

export function jumpToKey({ player, channels }: Session, direction: 1 | -1) {
  const here = player.frame.value;
  const nearest = channels.value
    .flatMap(({ keys }) => keys.map(({ frame }) => (frame - here) * direction))
    .reduce((best, distance) => (distance > 0 ? Math.min(best, distance) : best), Infinity);
  if (nearest < Infinity) player.pauseAt(here + nearest * direction);
}

/** Among the selected point's frames or any point's; or among those that Redact blacks out. */
export function jumpToDoubt(session: Session, direction: 1 | -1, black = false) {
  const { link, selection, player, report } = session;
  const among = black ? "black" : (selection.point.value?.id ?? null);
  const request = { frame: session.hold(), direction, among };
  link
    .ask<{ frame: number | null; point: string }>("doubt", request, PATIENT_MS)
    .then(({ frame, point }) => {
      if (frame === null)
        return report(`${selection.point.value?.name ?? "Every point"} is sure on all frames.`);
      player.pauseAt(frame);
      selection.selectPoint(point);
    }, report);
}

/** The selected point, or all. */
export function track({ selection, editor, tracking }: Session) {
  const point = selection.point.value;
  tracking.follow(point ? [point] : editor.landmarks.value);
}

export const setSeed = ({ editor }: Session, seed: number) =>
  editor.commit("Change seed", [{ op: "set", path: ["seed"], value: seed }]);

/** Short enough to type, and never the seed that is there. */
export const reroll = (session: Session) =>
  setSeed(
    session,
    (session.editor.doc.value.seed + 10 + Math.floor(Math.random() * 9980)) % 10_000,
  );

/** Keys what the parameter or point already is on `frame`, which only the kernel knows. */
export function addKey(session: Session, path: Path, frame = session.hold()) {
  session.selection.focus(path);
  session.editor.commit("Add key", [{ op: "key_here", path, frame }]);
}

export function addKeyToSelection(session: Session) {
  const point = session.selection.point.value;
  const channel = session.selection.channel.value;
  if (point) addKey(session, pointPath(point.id));
  else if (channel && isKeyed(channel)) addKey(session, channel.path);
}

export function addPoint(
  { editor, palette, selection }: Session,
  frame: number,
  xy: XY,
  pane: PaneKind,
) {
  const point = newPoint(editor.doc.value, palette.value);
  editor.commit("Add point", [
    { op: "append", path: ["points"], value: point },
    placePoint(point.id, frame, xy, pane),
  ]);
  selection.selectPoint(point.id);
}

export const markAbsent = ({ editor }: Session, id: string, frame: number) =>
  editor.commit("Mark absent", [placePoint(id, frame, null, "source")]);

export const BRIDGE_TIP = "Fill this unknown stretch with a straight line between its ends";

export function bridgeGap(session: Session) {
  const point = session.selection.highlighted.value;
  if (!point) return session.report("Select the point whose gap is to be bridged.");
  session.editor.commit("Bridge gap", [{ op: "bridge", point: point.id, frame: session.hold() }]);
}

/** For each point that makes Redact black out this frame. */
export const bridgeBlack = (session: Session) =>
  session.editor.commit("Bridge gap", [{ op: "bridge_black", frame: session.hold() }]);

export const deletePoint = ({ editor }: Session, id: string) =>
  editor.commit("Delete point", [{ op: "remove", path: ["points", id] }]);

export function deleteSelected(session: Session) {
  const { selection, editor } = session;
  const keys = selection.keys.value;
  const point = selection.point.value;
  if (keys.length) {
    editor.commit(
      "Delete keys",
      keys.map(([channel, chosen]) => deleteKeys(channel, chosen)),
    );
  } else if (point) deletePoint(session, point.id);
  selection.clear();
}

export function selectAllKeys({ selection, channels }: Session) {
  selection.selectKeys(channels.value.map((channel) => [channel, channel.keys]));
}

export function copyKeys({ selection }: Session) {
  if (selection.keys.value.length) selection.copied = selection.keys.value;
}

/** At the playhead. Keys of one channel go to the channel in the graph, if it is of their kind. */
export function pasteKeys(session: Session) {
  const { selection, channels, editor, player } = session;
  const { copied } = selection;
  const shift = session.hold() - Math.min(...copied.map(([, keys]) => keys[0]?.frame ?? 0));
  const pasted = copied.flatMap(([from, keys]): [Channel, Key[]][] => {
    const candidates = [
      copied.length === 1 ? selection.channel.value : undefined,
      channels.value.find(({ id }) => id === from.id),
    ];
    const to = candidates.find((channel) => channel?.mode === from.mode);
    const moved = keys.map((key) => ({ ...key, frame: key.frame + shift }));
    return to ? [[to, moved.filter(({ frame }) => frame <= player.last.value)]] : [];
  });
  batch(() => {
    editor.commit(
      "Paste keys",
      pasted.map(([channel, keys]) => keysOp(channel, keys)),
    );
    selection.selectKeys(pasted);
  });
}
