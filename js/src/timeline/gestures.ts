// Selecting and moving keys: the same in the rows and in the graph.
import { batch, type Signal } from "@preact/signals";
import type { Channel } from "../document/channels";
import { keysOp, keyValue, withValue } from "../document/keys";
import { clamp, round } from "../numbers";
import type { Key, XY } from "../protocol";
import type { Session } from "../session";
import type { Box } from "../stage/layout";
import { drag, editDrag, locked, within } from "../ui/drag";
import type { Scale } from "./axis";

/** A key where it is drawn. `line` tells a track's x from its y. */
export interface Spot {
  channel: Channel;
  key: Key;
  line: number;
  at: XY;
}

/** Rounds to what a pixel of this scale can tell apart. */
export const atPrecision = (value: number, scale: Scale) =>
  round(value, clamp(Math.ceil(Math.log10(Math.abs(scale.perUnit)) + 0.5), 0, 12));

function withToggled(entries: [Channel, Key[]][], { channel, key }: Spot): [Channel, Key[]][] {
  const keys = entries.find(([{ id }]) => id === channel.id)?.[1] ?? [];
  const others = keys.filter(({ frame }) => frame !== key.frame);
  const rest = entries.filter(([{ id }]) => id !== channel.id);
  return [...rest, [channel, others.length < keys.length ? others : [...keys, key]]];
}

/** With `values`, the drag also changes the values of the selected keys of that line. */
export function pressKey(
  press: PointerEvent,
  session: Session,
  spot: Spot,
  time: Scale,
  values?: Scale,
) {
  if (press.button !== 0) return;
  const { selection, editor, player } = session;
  const wasSelected = selection.has(spot.channel, spot.key);
  const selectAlone = () => selection.selectKeys([[spot.channel, [spot.key]]]);
  const toggle = () => selection.selectKeys(withToggled(selection.keys.value, spot));
  selection.focus(spot.channel.path);
  if (!wasSelected) (press.shiftKey ? toggle : selectAlone)();

  const start = selection.keys.value;
  const first = Math.min(...start.map(([, keys]) => keys[0]?.frame ?? 0));
  const last = Math.max(...start.map(([, keys]) => keys.at(-1)?.frame ?? 0));
  const moved = (channel: Channel, key: Key, frames: number, dy: number): Key => {
    const shifted = frames ? { ...key, frame: Math.round(key.frame + frames) } : key;
    const value = keyValue(key, spot.line);
    if (!values || !dy || value === undefined || channel.id !== spot.channel.id) return shifted;
    const { low, high } = channel.field ?? {};
    const raised = atPrecision(value + dy / values.perUnit, values);
    return withValue(shifted, spot.line, clamp(raised, low ?? -Infinity, high ?? Infinity));
  };

  editDrag(press, editor, {
    label: "Move keys",
    ops(delta, event) {
      const [dx, dy] = locked(delta, event);
      const room: XY = [Math.min(0, -first), Math.max(0, player.last.value - last)];
      const frames = clamp(Math.round(dx / time.perUnit), ...room);
      const now = start.map(([channel, keys]): [Channel, Key[]] => [
        channel,
        keys.map((key) => moved(channel, key, frames, dy)),
      ]);
      selection.selectKeys(now);
      return now.map(([channel, keys], index) => keysOp(channel, keys, start[index]?.[1]));
    },
    cancel: () => selection.selectKeys(start),
    click() {
      if (wasSelected) (press.shiftKey ? toggle : selectAlone)();
    },
  });
}

/** A press on the background: a marquee if it moves, and otherwise a deselection. */
export function pressBackground(
  press: PointerEvent,
  { selection }: Session,
  spots: Spot[],
  marquee: Signal<Box | null>,
) {
  if (press.button !== 0) return;
  const [left, top] = within(press.currentTarget as Element, press);
  const before = selection.keys.value;
  const kept = press.shiftKey ? before : [];
  const finish = () => {
    marquee.value = null;
  };
  drag(press, {
    move([dx, dy]) {
      const [x, y] = [left + Math.min(0, dx), top + Math.min(0, dy)];
      const [width, height] = [Math.abs(dx), Math.abs(dy)];
      const chosen = new Map(kept.map(([channel, keys]) => [channel, [...keys]]));
      for (const { channel, key, at } of spots) {
        if (at[0] < x || at[0] > x + width || at[1] < y || at[1] > y + height) continue;
        if (!chosen.get(channel)?.push(key)) chosen.set(channel, [key]);
      }
      batch(() => {
        marquee.value = { x, y, width, height };
        selection.selectKeys([...chosen]);
      });
    },
    end: finish,
    cancel() {
      finish();
      selection.selectKeys(before);
    },
    click: () => press.shiftKey || selection.clear(),
  });
}
