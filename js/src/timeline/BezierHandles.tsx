// The handles of the selected keys: automatic until dragged, then aligned, or free with Alt.
import type { Channel } from "../document/channels";
import { keysOp } from "../document/keys";
import { round } from "../numbers";
import type { Key, XY } from "../protocol";
import { useSession } from "../session";
import { editDrag, locked } from "../ui/drag";
import type { Scale } from "./axis";
import { atPrecision } from "./gestures";

const SIDES = ["left", "right"] as const;
type Side = (typeof SIDES)[number];
const SHORTEST_FRAMES = 0.05;
const MOST_KEYS = 50;

interface Props {
  channel: Channel;
  time: Scale;
  values: Scale;
  onPress(): void;
}

function isBroken({ left, right }: Key): boolean {
  if (!left || !right) return false;
  const [a, b] = [left[1] * right[0], right[1] * left[0]];
  return Math.abs(a - b) > 1e-3 * (Math.abs(a) + Math.abs(b));
}

function withHandle(
  key: Key,
  side: Side,
  handle: XY,
  opposite: XY | undefined,
  free: boolean,
): Key {
  const moved = { ...key, [side]: handle };
  if (!opposite) return moved;
  const inLine: XY = [opposite[0], Number(((handle[1] * opposite[0]) / handle[0]).toPrecision(6))];
  return { ...moved, [side === "left" ? "right" : "left"]: free ? opposite : inLine };
}

function KeyHandles({ channel, time, values, onPress, index }: Props & { index: number }) {
  const { editor, stream } = useSession();
  const key = channel.keys[index] as Key;
  const automatic = stream.plot.value?.lines[channel.id]?.handles?.[key.frame];
  const handleOn = (side: Side): XY | undefined => {
    const neighbour = channel.keys[side === "left" ? index - 1 : index + 1];
    const ease = (side === "left" ? neighbour : key)?.ease ?? channel.ease;
    if (!neighbour || ease === "hold") return undefined;
    return key[side] ?? (ease === "smooth" ? automatic?.[SIDES.indexOf(side)] : undefined);
  };
  const [x, y] = [time.to(key.frame), values.to(key.value ?? 0)];

  const press = (event: PointerEvent, side: Side, start: XY) => {
    if (event.button !== 0) return;
    onPress();
    const direction = side === "left" ? -1 : 1;
    const opposite = handleOn(side === "left" ? "right" : "left");
    const span = Math.abs((channel.keys[index + direction]?.frame ?? 0) - key.frame);
    editDrag(event, editor, {
      label: "Shape curve",
      ops(delta, move) {
        const [dx, dy] = locked(delta, move);
        const reach = Math.min(
          span,
          Math.max(SHORTEST_FRAMES, (start[0] + dx / time.perUnit) * direction),
        );
        const handle: XY = [
          round(reach * direction, 3),
          atPrecision(start[1] + dy / values.perUnit, values),
        ];
        const free = move.altKey || isBroken(key);
        return [keysOp(channel, [withHandle(key, side, handle, opposite, free)])];
      },
    });
  };

  return (
    <>
      {SIDES.map((side) => {
        const handle = handleOn(side);
        if (!handle) return null;
        const end = { cx: x + handle[0] * time.perUnit, cy: y + handle[1] * values.perUnit };
        return (
          <g key={side} class="vl-bezier">
            <path d={`M${x} ${y}L${end.cx} ${end.cy}`} />
            <circle
              class="vl-hit"
              {...end}
              r={9}
              aria-label={`${side} handle of key ${key.frame}`}
              onPointerDown={(event) => press(event, side, handle)}
            >
              <title>Drag to shape the curve (Alt: this side alone)</title>
            </circle>
            <circle {...end} r={3.5} />
          </g>
        );
      })}
    </>
  );
}

export function BezierHandles(props: Props) {
  const { selection } = useSession();
  const { channel } = props;
  const chosen = [...channel.keys.entries()].filter(([, key]) => selection.has(channel, key));
  if (channel.mode !== "curve" || chosen.length > MOST_KEYS) return null;
  return (
    <>
      {chosen.map(([index]) => (
        <KeyHandles key={index} {...props} index={index} />
      ))}
    </>
  );
}
