import {
  CircleHelp,
  Columns2,
  LayoutGrid,
  Maximize2,
  Redo2,
  Shapes,
  Share,
  Square,
  SquareSplitHorizontal,
  Undo2,
  Waypoints,
} from "lucide-preact";
import type { RefObject } from "preact";
import { canTravel, redo, undo } from "../actions";
import { useSession } from "../session";
import { layoutOf } from "../stage/layout";
import { Button } from "./controls";
import { useView } from "./view";

const LAYOUTS = [
  ["grid", "All clips", LayoutGrid],
  ["side", "Side by side", Columns2],
  ["wipe", "Wipe", SquareSplitHorizontal],
  ["result", "Result alone", Square],
] as const;

function Status() {
  const { editor, link, tracking } = useSession();
  const state = editor.state.value;
  const queued = editor.outbox.edits.value.length;
  if (link.silent.value) {
    const kept = queued ? ` · ${queued} ${queued === 1 ? "edit" : "edits"} queued` : "";
    return (
      <span class="vl-status vl-waiting" role="status">
        Waiting for the kernel{kept}
      </span>
    );
  }
  const job = tracking.job.value;
  if (job) {
    return (
      <span class="vl-status vl-job">
        Tracking
        <progress aria-label="Tracking" value={job.done} max={job.total} />
        <Button label="Cancel" tip="Stop tracking" onClick={() => tracking.cancel()} />
      </span>
    );
  }
  const footage = state?.footage;
  const facts = footage && [
    state.file?.name,
    footage.sizes[0]?.join("×"),
    `${Number(footage.fps.toFixed(2))} fps`,
    footage.device,
  ];
  return <span class="vl-status">{facts?.filter(Boolean).join(" · ")}</span>;
}

export function Toolbar({ root }: { root: RefObject<HTMLElement | null> }) {
  const session = useSession();
  const view = useView();
  const state = session.editor.state.value;
  const clips = state?.footage.sizes.length ?? 1;
  const toggleFullScreen = () => {
    const done = document.fullscreenElement
      ? document.exitFullscreen()
      : root.current?.requestFullscreen();
    done?.catch(session.report);
  };
  return (
    <div class="vl-toolbar vl-bar">
      <Button
        label="Undo"
        tip={state?.undo ? `Undo: ${state.undo}` : "Undo"}
        shortcut="Ctrl+Z"
        icon={Undo2}
        disabled={!canTravel(session, "undo")}
        onClick={() => undo(session)}
      />
      <Button
        label="Redo"
        tip={state?.redo ? `Redo: ${state.redo}` : "Redo"}
        shortcut="Ctrl+Shift+Z"
        icon={Redo2}
        disabled={!canTravel(session, "redo")}
        onClick={() => redo(session)}
      />
      <span class="vl-group">
        {LAYOUTS.slice(clips > 1 ? 0 : 1).map(([layout, label, icon]) => (
          <Button
            key={layout}
            label={label}
            icon={icon}
            pressed={!session.showsDraws.value && layoutOf(view.layout.value, clips) === layout}
            onClick={() => {
              view.layout.value = layout;
              session.redraw(session.draws, false);
            }}
          />
        ))}
      </span>
      <Button
        label="Trails"
        tip="Show where points come from and go"
        icon={Waypoints}
        pressed={session.trails.value}
        onClick={() => {
          session.trails.value = !session.trails.value;
        }}
      />
      {state?.footage.labelled && (
        <Button
          label="Boxes and masks"
          icon={Shapes}
          pressed={session.labels.value}
          onClick={() => session.redraw(session.labels, !session.labels.value)}
        />
      )}
      <Status />
      <Button
        label="Help"
        tip="Keys and gestures"
        icon={CircleHelp}
        onClick={() => view.open("help")}
      />
      <Button label="Full screen" icon={Maximize2} onClick={toggleFullScreen} />
      <Button
        label="Export"
        tip="Code, recipe, points and video"
        icon={Share}
        labelled
        primary
        onClick={() => view.open("export")}
      />
    </div>
  );
}
