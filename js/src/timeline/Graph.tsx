// The selected channel's values over time. The kernel samples the line; the keys are drawn here.
import { useSignal } from "@preact/signals";
import { useRef } from "preact/hooks";
import { addKey } from "../actions";
import { type Channel, isKeyed } from "../document/channels";
import { keysOp, keyValue } from "../document/keys";
import { clamp, format, ticks } from "../numbers";
import type { XY } from "../protocol";
import { useSession } from "../session";
import type { Box } from "../stage/layout";
import { Button } from "../ui/controls";
import { type Navigation, navigable, within } from "../ui/drag";
import { useSize } from "../ui/hooks";
import { useView } from "../ui/view";
import { fitted, Scale } from "./axis";
import { BezierHandles } from "./BezierHandles";
import { atPrecision, pressBackground, type Spot } from "./gestures";
import { bandPath, Diamonds, Grid, linePaths, Marquee } from "./marks";
import type { Lane } from "./Timeline";

const ON_THE_LINE_PX = 8;

function Caption({ channel }: { channel: Channel }) {
  const { editor } = useSession();
  const dense = channel.mode === "array" || Boolean(channel.point?.dense);
  if (!dense && isKeyed(channel)) return <p>Double-click to add a key</p>;
  return (
    <>
      <p>
        {dense
          ? "One value a frame"
          : channel.mode === "random"
            ? "One draw, in its range"
            : "From a formula"}
      </p>
      <Button
        label="Turn into keys"
        tip="Replace it with a few keys that follow it"
        onClick={() => editor.commit("Turn into keys", [{ op: "simplify", path: channel.path }])}
      />
    </>
  );
}

export function Graph({ time, navigation }: Lane) {
  const session = useSession();
  const { selection, editor, player } = session;
  const view = useView();
  const surface = useRef<HTMLDivElement>(null);
  const [, height] = useSize(surface).value;
  const marquee = useSignal<Box | null>(null);
  const channel = selection.channel.value;
  if (!channel) return null;
  const plot = session.stream.plot.value?.lines[channel.id];
  const lines = plot?.values ?? [];
  const indices = channel.mode === "track" ? [0, 1] : [0];

  const inView = channel.keys.filter(
    ({ frame }) => frame >= time.domain[0] && frame <= time.domain[1],
  );
  const data = [
    ...lines.flat(),
    ...(plot?.band?.flat() ?? []),
    ...inView.flatMap((key) => indices.map((i) => keyValue(key, i))),
  ];
  const held = view.values.value?.channel === channel.id ? view.values.value : null;
  const fits = (range: XY) =>
    data.every((v) => typeof v !== "number" || (v >= range[0] && v <= range[1]));
  // The range holds still under a drag, and afterwards for as long as the line fits in it.
  const keep = held && (held.pinned || editor.draft.value || fits(held.range));
  const range = keep ? held.range : fitted(data, 0.18);
  const values = new Scale(range, [Math.max(5, height - 4), 4]);
  const setRange = (to: XY, pinned: boolean) => {
    view.values.value = { channel: channel.id, range: to, pinned };
  };
  const holdRange = () => setRange(range, held?.pinned ?? false);

  const spots = indices.flatMap((line) =>
    channel.keys.flatMap((key): Spot[] => {
      const value = keyValue(key, line);
      if (value === undefined) return [];
      return [{ channel, key, line, at: [time.to(key.frame), values.to(value)] }];
    }),
  );
  const both: Navigation = {
    zoom(factor, at, event) {
      if (!event.shiftKey) return navigation.zoom(factor, at, event);
      const around = values.from(at[1]);
      const zoomed = range.map((end) => around + (end - around) / factor) as XY;
      if (zoomed[1] - zoomed[0] > 1e-6) setRange(zoomed, true);
    },
    pan(by) {
      navigation.pan(by);
      // A drag outlives this render, so it goes on from the range that its last move left.
      const latest = view.values.value;
      const from = latest?.pinned && latest.channel === channel.id ? latest.range : range;
      if (by[1]) setRange(from.map((end) => end - by[1] / values.perUnit) as XY, true);
    },
  };
  const onDblClick = (event: MouseEvent) => {
    if (!isKeyed(channel) || (event.target as Element).closest(".vl-hit")) return;
    const [x, y] = within(surface.current, event);
    const frame = clamp(Math.round(time.from(x)), 0, player.last.value);
    const onLine = lines[0]?.[plot?.frames.findIndex((sampled) => sampled >= frame) ?? 0];
    const nearLine = typeof onLine === "number" && Math.abs(values.to(onLine) - y) < ON_THE_LINE_PX;
    if (nearLine || channel.mode === "track") addKey(session, channel.path, frame);
    else {
      const value = atPrecision(values.from(y), values);
      editor.commit("Add key", [keysOp(channel, [{ frame, value }])]);
    }
    holdRange();
    selection.selectKeys([[channel, [{ frame }]]]);
  };

  const levels = ticks(...range, height / 30);
  return (
    <div class="vl-lane vl-graph">
      <div class="vl-graph-side">
        {lines.length === 2 && <p style={{ color: channel.color }}>── x ╌╌ y</p>}
        <Caption channel={channel} />
        {levels.map((level) => (
          <span key={level} class="vl-level" style={{ top: `${values.to(level)}px` }}>
            {format(level)}
          </span>
        ))}
      </div>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: K and the key bar serve the keyboard */}
      <div
        class="vl-surface"
        ref={surface}
        {...navigable(both)}
        onPointerDown={(press) => pressBackground(press, session, spots, marquee)}
        onDblClick={onDblClick}
      >
        <svg aria-label="Graph" style={{ color: channel.color }}>
          <Grid time={time} />
          <path
            class="vl-grid"
            d={levels.map((v) => `M0 ${Math.round(values.to(v)) + 0.5}H9999`).join("")}
          />
          <path class="vl-band" d={bandPath(plot, time, values)} />
          {linePaths(plot, time, values).map((d, index) => (
            <path key={index} class="vl-curve" d={d} stroke-dasharray={index ? "5 4" : undefined} />
          ))}
          <BezierHandles channel={channel} time={time} values={values} onPress={holdRange} />
          <Diamonds spots={spots} time={time} values={values} onPress={holdRange} />
          <Marquee box={marquee} />
        </svg>
      </div>
    </div>
  );
}
