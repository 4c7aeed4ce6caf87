import { useComputed } from "@preact/signals";
import { Scan } from "lucide-preact";
import { useRef } from "preact/hooks";
import { useSession } from "../session";
import { Button } from "../ui/controls";
import type { Navigation } from "../ui/drag";
import { useSize } from "../ui/hooks";
import { useView } from "../ui/view";
import { type Scale, timeScale } from "./axis";
import { Graph } from "./Graph";
import { Rows } from "./Rows";
import { Ruler } from "./Ruler";

export interface Lane {
  time: Scale;
  navigation: Navigation;
}

function Playhead({ time }: { time: Scale }) {
  const frame = useSession().player.frame.value;
  return (
    <div class="vl-playhead" style={{ transform: `translateX(${time.to(frame)}px)` }}>
      <span>{frame}</span>
    </div>
  );
}

function Empty() {
  const { editor } = useSession();
  const view = useView();
  if (editor.doc.value.steps.length) {
    return (
      <p class="vl-empty">
        Nothing moves yet. Press ◇ beside a parameter to set its first key, then change it on
        another frame.
      </p>
    );
  }
  return (
    <div class="vl-empty">
      <p>Start with a step, such as Rotate or Crop, or click the picture to mark a point.</p>
      <Button label="Add your first step" primary onClick={() => view.open("steps")} />
    </div>
  );
}

export function Timeline() {
  const { axis, channels } = useSession();
  const view = useView();
  const tracks = useRef<HTMLDivElement>(null);
  const size = useSize(tracks);
  const width = useComputed(() => size.value[0]).value;
  const animated = useComputed(() => channels.value.length > 0).value;
  const time = timeScale(axis.span.value, width);
  const navigation: Navigation = {
    zoom: (factor, [x]) => axis.zoom(factor, time.from(x)),
    pan: ([dx]) => axis.pan(-dx / time.perUnit),
  };
  const fit = () => {
    axis.fit();
    view.values.value = null;
  };
  return (
    <section class="vl-timeline" aria-label="Timeline">
      <div class="vl-lane">
        <div class="vl-corner">
          <Button
            label="Fit"
            tip="Show all frames and values"
            shortcut="F"
            icon={Scan}
            labelled
            onClick={fit}
          />
        </div>
        <Ruler time={time} navigation={navigation} width={width} />
      </div>
      {animated ? (
        <>
          <Rows time={time} navigation={navigation} />
          <Graph time={time} navigation={navigation} />
        </>
      ) : (
        <Empty />
      )}
      <div class={`vl-tracks ${animated ? "" : "vl-short"}`} ref={tracks}>
        <Playhead time={time} />
      </div>
    </section>
  );
}
