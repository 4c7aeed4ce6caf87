import { type ReadonlySignal, useComputed, useSignal, useSignalEffect } from "@preact/signals";
import { ZoomIn, ZoomOut } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { addPoint, setSeed } from "../actions";
import { placePoint } from "../document/points";
import { clamp, tidyPosition } from "../numbers";
import type { XY } from "../protocol";
import { type Session, useSession } from "../session";
import { Button } from "../ui/controls";
import { drag, type Navigation, navigable, panDrag, within } from "../ui/drag";
import { useOnScreen, useSize } from "../ui/hooks";
import { Problem } from "../ui/Notices";
import { useView } from "../ui/view";
import { Handles } from "./Handles";
import * as geometry from "./layout";
import { Dots, Markers } from "./Markers";
import { colorAt, paint } from "./paint";
import { Unknown } from "./Unknown";

type Panes = ReadonlySignal<geometry.Pane[]>;

/** In a batch, points and handles belong to the first clip. */
const isEditable = (pane: geometry.Pane) => pane.image <= 1;
const FIRST_CLIP_ONLY =
  "Points are edited on clip 0 only. To edit another clip's, put it first in the list.";

/** Places the selected point if it is absent here, or the highlighted one if it is unknown. */
function placeOrAdd(session: Session, pane: geometry.Pane, xy: XY) {
  const { editor, selection, presenter } = session;
  const frame = session.holdPicture();
  const selected = selection.point.value;
  const positions = presenter.shown.value?.picture.positions;
  const absent =
    selected && positions?.ids.includes(selected.id) && !positions.at(selected.id, "source", frame);
  const point = absent ? selected : session.toMend.value;
  if (!point) return addPoint(session, frame, tidyPosition(xy), pane.kind);
  editor.commit("Place point", [placePoint(point.id, frame, tidyPosition(xy), pane.kind)]);
  selection.selectPoint(point.id);
}

function Overlay({ panes }: { panes: Panes }) {
  const { presenter, showsDraws, editor } = useSession();
  const picture = presenter.shown.value?.picture;
  if (!picture) return null;
  const batch = panes.value.some((pane) => !isEditable(pane));
  return (
    <>
      {panes.value.map((pane) => {
        const { x, y, width, height } = pane.window;
        const [left, top] = [Math.max(x, pane.origin[0]), Math.max(y, pane.origin[1])];
        const nth = pane.image - 1;
        const inGrid = showsDraws.value ? `Seed ${editor.doc.value.seed + nth}` : `Clip ${nth}`;
        const name = batch ? inGrid : pane.image ? "Result" : "Source";
        return (
          <svg
            key={pane.image}
            class="vl-pane"
            aria-label={name}
            {...pane.window}
            viewBox={`${x} ${y} ${width} ${height}`}
          >
            <rect
              class={`vl-picture ${isEditable(pane) ? "vl-editable" : ""}`}
              x={pane.origin[0]}
              y={pane.origin[1]}
              width={pane.size[0] * pane.scale}
              height={pane.size[1] * pane.scale}
            />
            <g class="vl-pane-name" transform={`translate(${left + 6} ${top + 6})`}>
              <rect width={name.length * 6 + 14} height={18} rx={4} />
              <text x={name.length * 3 + 7} y={12.5}>
                {name}
              </text>
            </g>
            {isEditable(pane) ? (
              <Handles pane={pane} picture={picture}>
                <Markers pane={pane} picture={picture} />
              </Handles>
            ) : (
              <Dots pane={pane} picture={picture} />
            )}
          </svg>
        );
      })}
    </>
  );
}

function Readout({ panes, pointer }: { panes: Panes; pointer: ReadonlySignal<XY | null> }) {
  const { presenter, editor, showsDraws } = useSession();
  const pane = pointer.value && geometry.paneAt(panes.value, pointer.value);
  if (!pointer.value || !pane) {
    if (showsDraws.value) return <span>Click a draw to keep it</span>;
    if (!panes.value.every(isEditable)) return <span>Points are edited on clip 0 only</span>;
    const { points } = editor.finished.value;
    const ready = editor.state.value && !points.length;
    return ready ? <span>Click the picture to add a point</span> : null;
  }
  const shown = presenter.shown.value;
  const [x, y] = geometry.toPicture(pane, pointer.value);
  const bitmap = shown?.bitmaps[pane.image];
  if (!shown || !bitmap || !geometry.isOnPicture(pane, [x, y])) return null;
  const rgb = colorAt(bitmap, [x / pane.size[0], y / pane.size[1]]).join(" ");
  const { lossless } = pane.image ? shown.picture.results : shown.picture.source;
  const exact = lossless && bitmap.width === pane.size[0];
  return (
    <span class="vl-readout">
      x {x.toFixed(2)} y {y.toFixed(2)} <i style={{ background: `rgb(${rgb})` }} />
      {exact ? "" : "≈ "}
      {rgb}
    </span>
  );
}

function Wipe({ width }: { width: number }) {
  const { wipe } = useView();
  const set = (share: number) => {
    wipe.value = clamp(share, 0, 1);
  };
  return (
    <div
      class="vl-wipe"
      role="slider"
      tabIndex={0}
      aria-label="Wipe position"
      aria-valuenow={Math.round(wipe.value * 100)}
      style={{ left: `${wipe.value * 100}%` }}
      onKeyDown={(event) => {
        const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!direction) return;
        event.stopPropagation();
        set(wipe.value + direction * 0.05);
      }}
      onPointerDown={(press) => {
        const start = wipe.value;
        drag(press, { move: ([dx]) => set(start + dx / width), cancel: () => set(start) });
      }}
    />
  );
}

function Zoom({ panes, zoom }: { panes: Panes; zoom(factor: number): void }) {
  const view = useView();
  const percent = useComputed(() => Math.round((panes.value.at(-1)?.scale ?? 1) * 100));
  return (
    <span class="vl-zoom">
      <Button label="Zoom out" shortcut="Ctrl+wheel" icon={ZoomOut} onClick={() => zoom(0.5)} />
      <Button label={`${percent.value}%`} tip="Fit" shortcut="F" onClick={() => view.fit()} />
      <Button label="Zoom in" shortcut="Ctrl+wheel" icon={ZoomIn} onClick={() => zoom(2)} />
    </span>
  );
}

export function Stage() {
  const session = useSession();
  const { presenter, player } = session;
  const view = useView();
  const surface = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(surface);
  const onScreen = useOnScreen(surface);
  const pointer = useSignal<XY | null>(null);
  const layout = useComputed(() =>
    session.showsDraws.value
      ? "grid"
      : geometry.layoutOf(view.layout.value, player.footage.value?.sizes.length ?? 1),
  );
  const panes = useComputed(() => {
    const sources = player.footage.value?.sizes ?? [];
    const sizes = [...sources.slice(0, 1), ...(presenter.shown.value?.picture.sizes ?? sources)];
    if (!sizes.length || !size.value[0]) return [];
    return geometry.arrange(layout.value, size.value, sizes, view.camera.value, view.wipe.value);
  });
  const width = useComputed(() => {
    const source = player.footage.value?.sizes[0];
    const visible = source && onScreen.value && panes.value.length;
    return visible ? geometry.neededWidth(panes.value, source[0]) : 0;
  });
  useSignalEffect(() => session.needWidth(view, width.value));
  useEffect(() => () => session.needWidth(view, 0), [session, view]);
  // Not useSignalEffect, which would wait for the next animation frame.
  useEffect(() => {
    const repaint = () => paint(canvas.current, size.peek(), panes.peek(), presenter.shown.peek());
    return panes.subscribe(repaint);
  }, [panes, size, presenter]);

  const paneNear = (at: XY | null) => (at && geometry.paneAt(panes.value, at)) ?? panes.value[0];
  const navigation: Navigation = {
    zoom(factor, at) {
      const pane = paneNear(at);
      if (pane) view.camera.value = geometry.zoomed(view.camera.value, pane, factor, at);
    },
    pan(by) {
      const pane = paneNear(pointer.value);
      if (pane) view.camera.value = geometry.panned(view.camera.value, pane, by);
    },
  };
  const zoomOnMiddle = (factor: number) => {
    const pane = panes.value[0];
    if (!pane) return;
    const middle: XY = [pane.cell.width / 2, pane.cell.height / 2];
    view.camera.value = geometry.zoomed(view.camera.value, pane, factor, middle);
  };
  const onPointerDown = (press: PointerEvent) => {
    const at = within(surface.current, press);
    const pane = geometry.paneAt(panes.value, at);
    if (press.button !== 0 || !pane) return;
    const xy = geometry.toPicture(pane, at);
    panDrag(press, navigation, () => {
      if (session.showsDraws.value) {
        setSeed(session, session.editor.doc.value.seed + pane.image - 1);
        session.redraw(session.draws, false);
      } else if (!geometry.isOnPicture(pane, xy)) session.selection.clear();
      else if (isEditable(pane)) placeOrAdd(session, pane, xy);
      else session.report(FIRST_CLIP_ONLY);
    });
  };

  const [w = 16, h = 9] = player.footage.value?.sizes[0] ?? [];
  return (
    <div class="vl-stage" data-layout={layout.value} style={{ "--aspect": h / w }}>
      <div
        class="vl-surface"
        ref={surface}
        {...navigable(navigation)}
        onPointerDown={onPointerDown}
        onPointerMove={(event) => {
          pointer.value = within(surface.current, event);
        }}
        onPointerLeave={() => {
          pointer.value = null;
        }}
      >
        <canvas ref={canvas} role="img" aria-label="The clip and its result" />
        <svg aria-label="Points and handles">
          <Overlay panes={panes} />
        </svg>
        {layout.value === "wipe" && <Wipe width={size.value[0]} />}
      </div>
      <div class="vl-stage-foot">
        <Readout panes={panes} pointer={pointer} />
        <Zoom panes={panes} zoom={zoomOnMiddle} />
      </div>
      <Unknown />
      <Problem />
    </div>
  );
}
