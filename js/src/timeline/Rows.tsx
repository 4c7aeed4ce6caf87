// One row for each animated parameter and each point.
import { useSignal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { addKey } from "../actions";
import { type Channel, isKeyed } from "../document/channels";
import { clamp } from "../numbers";
import type { XY } from "../protocol";
import { useSession } from "../session";
import type { Box } from "../stage/layout";
import { navigable, within } from "../ui/drag";
import { fitted, Scale } from "./axis";
import { pressBackground, type Spot } from "./gestures";
import { Diamonds, Grid, linePaths, Marquee } from "./marks";
import type { Lane } from "./Timeline";

const ROW_PX = 24;

/** A small picture of the row's values, or of where its point is absent or in doubt. */
function Sketch({ channel, time, top }: { channel: Channel; time: Scale; top: number }) {
  const plot = useSession().stream.plot.value;
  if (!plot) return null;
  if (channel.point) {
    const y = top + ROW_PX / 2;
    const gaps = plot.gaps?.[channel.point.id];
    const path = (runs: XY[] = []) =>
      runs
        .map(([first, last]) => `M${time.to(first - 0.5) - 0.5} ${y}H${time.to(last + 0.5) + 0.5}`)
        .join("");
    return (
      <>
        <path
          class={`vl-sketch ${channel.point.dense ? "vl-dense" : ""}`}
          stroke={channel.color}
          d={`M0 ${y}H9999`}
        />
        {(["doubtful", "hidden", "unknown"] as const).map((kind) => (
          <path key={kind} class={`vl-gaps-${kind}`} d={path(gaps?.[kind])} />
        ))}
      </>
    );
  }
  const line = plot.lines[channel.id];
  const values = new Scale(fitted(line?.values.flat() ?? [], 0), [top + ROW_PX - 5, top + 5]);
  const d = linePaths(line, time, values).join("");
  return <path class="vl-sketch" stroke={channel.color} d={d} />;
}

export function Rows({ time, navigation }: Lane) {
  const session = useSession();
  const { selection, player } = session;
  const marquee = useSignal<Box | null>(null);
  const channels = session.channels.value;
  const active = selection.channel.value;
  const spots = channels.flatMap((channel, row) =>
    channel.keys.map(
      (key): Spot => ({ channel, key, line: 0, at: [time.to(key.frame), (row + 0.5) * ROW_PX] }),
    ),
  );
  const list = useRef<HTMLDivElement>(null);
  const activeTop = active ? channels.indexOf(active) * ROW_PX : 0;
  useEffect(() => {
    // Not scrollIntoView, which would scroll the notebook too.
    const box = list.current;
    if (box) box.scrollTop = clamp(box.scrollTop, activeTop + ROW_PX - box.clientHeight, activeTop);
  }, [activeTop]);
  const onDblClick = (event: MouseEvent) => {
    const [x, y] = within(event.currentTarget as Element, event);
    const channel = channels[Math.floor(y / ROW_PX)];
    const frame = clamp(Math.round(time.from(x)), 0, player.last.value);
    const onKey = (event.target as Element).closest(".vl-key");
    if (channel && isKeyed(channel) && !onKey) addKey(session, channel.path, frame);
  };
  return (
    <div class="vl-rows" ref={list}>
      <div class="vl-lane">
        <div class="vl-row-names">
          {channels.map((channel) => (
            <button
              key={channel.id}
              type="button"
              aria-pressed={channel === active}
              title={`Show ${channel.owner} ${channel.label} in the graph`}
              onClick={() => selection.focus(channel.path)}
            >
              <i style={{ background: channel.color }} class={channel.point ? "vl-round" : ""} />
              {channel.owner && <span>{channel.owner}</span>} <b>{channel.label}</b>
            </button>
          ))}
        </div>
        {/* biome-ignore lint/a11y/noStaticElementInteractions: K and the key bar serve the keyboard */}
        <div
          class="vl-surface"
          style={{ height: `${channels.length * ROW_PX}px` }}
          {...navigable(navigation)}
          onPointerDown={(press) => pressBackground(press, session, spots, marquee)}
          onDblClick={onDblClick}
        >
          <svg aria-label="Keys">
            {active && <rect class="vl-active-row" y={activeTop} width="100%" height={ROW_PX} />}
            <Grid time={time} />
            {channels.map((channel, row) => (
              <Sketch key={channel.id} channel={channel} time={time} top={row * ROW_PX} />
            ))}
            <Diamonds spots={spots} time={time} />
            <Marquee box={marquee} />
          </svg>
        </div>
      </div>
    </div>
  );
}
