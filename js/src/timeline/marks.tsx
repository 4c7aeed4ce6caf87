// What the rows and the graph both draw.
import type { ReadonlySignal } from "@preact/signals";
import { keyValue } from "../document/keys";
import { format, polyline, ticks } from "../numbers";
import type { Line, XY } from "../protocol";
import { useSession } from "../session";
import type { Box } from "../stage/layout";
import type { Scale } from "./axis";
import { pressKey, type Spot } from "./gestures";

const CLOSEST_PX = 3;

export const frameTicks = ({ domain, perUnit }: Scale) =>
  ticks(...domain, ((domain[1] - domain[0]) * perUnit) / 56, 1);

/** One SVG path for each of the line's lists of values. */
export const linePaths = (line: Line | undefined, time: Scale, values: Scale) =>
  line?.values.map((list) =>
    polyline(
      list.map((value, index) =>
        value === null ? null : [time.to(line.frames[index] ?? 0), values.to(value)],
      ),
    ),
  ) ?? [];

/** Along a random value's low bound, and back along its high one. */
export function bandPath(line: Line | undefined, time: Scale, values: Scale) {
  const [low = [], high = []] = (line?.band ?? []).map((bound) =>
    bound.map((value, index): XY => [time.to(line?.frames[index] ?? 0), values.to(value)]),
  );
  return polyline([...low, ...high.reverse()]);
}

export const Grid = ({ time }: { time: Scale }) => (
  <path
    class="vl-grid"
    d={frameTicks(time)
      .map((frame) => `M${Math.round(time.to(frame)) + 0.5} 0v4000`)
      .join("")}
  />
);

export const Marquee = ({ box }: { box: ReadonlySignal<Box | null> }) =>
  box.value && <rect class="vl-marquee" {...box.value} />;

interface Props {
  spots: Spot[];
  time: Scale;
  values?: Scale;
  onPress?(): void;
}

export function Diamonds({ spots, time, values, onPress }: Props) {
  const session = useSession();
  const right = time.to(time.domain[1]) + 20;
  let drawn: Spot | undefined;
  // Keys that would lie on top of each other are drawn once.
  const visible = spots.filter((spot) => {
    const sameLine = drawn?.channel === spot.channel && drawn.line === spot.line;
    const crowded = sameLine && spot.at[0] - (drawn?.at[0] ?? 0) < CLOSEST_PX;
    const shown = spot.at[0] > -10 && spot.at[0] < right && !(crowded && spots.length > 200);
    if (shown) drawn = spot;
    return shown;
  });
  return (
    <>
      {visible.map((spot) => {
        const { channel, key, line, at } = spot;
        const value = keyValue(key, line);
        const shown =
          key.xy?.map(format).join(", ") ?? (value === undefined ? "out of shot" : format(value));
        const selected = session.selection.has(channel, key);
        return (
          <g
            key={`${channel.id} ${line} ${key.frame}`}
            class={`vl-key ${selected ? "vl-selected" : ""} ${key.xy === null ? "vl-absent" : ""}`}
            transform={`translate(${at})`}
            style={{ color: channel.color }}
          >
            <circle
              class="vl-hit"
              r={9}
              aria-label={`${channel.label} key ${key.frame}`}
              onPointerDown={(press) => {
                onPress?.();
                pressKey(press, session, spot, time, values);
              }}
            >
              <title>{`Frame ${key.frame}: ${shown}`}</title>
            </circle>
            <path d="M0-5.5 5.5 0 0 5.5-5.5 0z" />
          </g>
        );
      })}
    </>
  );
}
