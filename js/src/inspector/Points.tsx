import { useComputed } from "@preact/signals";
import { Anchor, Eye, EyeOff, LocateFixed, Plus, Trash2 } from "lucide-preact";
import { addPoint, deletePoint, markAbsent } from "../actions";
import { pointPath } from "../document/channels";
import { placePoint, renamePoint } from "../document/points";
import type { Point, XY } from "../protocol";
import { useSession } from "../session";
import { isTrackable } from "../tracking";
import { Button, TextField } from "../ui/controls";
import { ColorInput } from "./ColorInput";
import { KeyToggle, setTo, TrackValues } from "./Parameter";

function middleOf([width, height]: XY = [0, 0]): XY {
  return [width / 2, height / 2];
}

// Not an <output>, which a screen reader would read out on every frame.
function Confidence({ id }: Point) {
  const score = useSession().presenter.shown.value?.picture.confidence[id];
  return (
    <small class="vl-confidence" title="Confidence on this frame">
      {score?.toFixed(2)}
    </small>
  );
}

function PointCard({ point }: { point: Point }) {
  const session = useSession();
  const { editor, selection, catalog, player, tracking } = session;
  const { id, name } = point;
  const track = { label: name, path: pointPath(id), value: point.position };
  const absent = useComputed(() => !session.valueAt(pointPath(id))).value;
  const unknown = useComputed(() => session.isUnknown(id)).value;
  const hidden = absent && !unknown;
  const selected = selection.pointId.value === id;
  const toggleAbsent = () => {
    const frame = session.hold();
    if (!hidden) return markAbsent(session, id, frame);
    const seen = point.position.track?.findLast((key) => key.xy && key.frame < frame)?.xy;
    const xy = seen ?? middleOf(player.footage.value?.sizes[0]);
    editor.commit("Place point", [placePoint(id, frame, xy, "source")]);
  };
  return (
    <li
      class={`vl-card ${selected ? "vl-selected" : ""}`}
      aria-label={name}
      // Not on the press: selecting moves the cards, and the release would miss its button.
      onClickCapture={() => selection.selectPoint(id)}
    >
      <header>
        <ColorInput
          label={`${name} colour`}
          value={point.color}
          ops={(color) => setTo(["points", id, "color"], color)}
        />
        <TextField
          class="vl-name"
          label="Point name"
          tip="Click to rename"
          value={name}
          onFocus={() => selection.selectPoint(id)}
          onEnter={(to) =>
            editor.commit("Rename point", renamePoint(editor.doc.value, catalog.value, point, to))
          }
        />
        {unknown ? <small class="vl-lost">unknown</small> : !absent && <Confidence {...point} />}
        {isTrackable(point) && (
          <Button
            label={`Track ${name}`}
            tip="Follow it through the clip, from its keys"
            shortcut="T"
            icon={LocateFixed}
            disabled={tracking.job.value !== null}
            onClick={() => tracking.follow([point])}
          />
        )}
        <Button
          label={`${name} is out of shot`}
          tip={hidden ? "Out of shot: bring it back" : "Mark it out of shot"}
          shortcut={hidden ? undefined : "right-click"}
          icon={hidden ? EyeOff : Eye}
          pressed={hidden}
          onClick={toggleAbsent}
        />
        <Button label={`Delete ${name}`} icon={Trash2} onClick={() => deletePoint(session, id)} />
      </header>
      {selected && (
        <div class="vl-field">
          <KeyToggle {...track} />
          <span>position</span>
          {absent ? <output class="vl-wide">click the picture</output> : <TrackValues {...track} />}
        </div>
      )}
    </li>
  );
}

function Features() {
  const { editor } = useSession();
  const features = editor.points.value.filter(({ feature }) => feature);
  if (!features.length) return null;
  const remove = () =>
    editor.commit(
      "Delete features",
      features.map(({ id }) => ({ op: "remove", path: ["points", id] })),
    );
  return (
    <li class="vl-card" aria-label="Features">
      <header>
        <span class="vl-none vl-features">{features.length} features, picked by the tracker</span>
        <Button label="Delete the features" icon={Trash2} onClick={remove} />
      </header>
    </li>
  );
}

function TrackButtons() {
  const { editor, tracking } = useSession();
  const points = editor.landmarks.value;
  const running = tracking.job.value !== null;
  return (
    <div class="vl-line vl-actions">
      <Button
        label="Track all"
        tip="Follow each clicked point through the clip, from its keys"
        icon={LocateFixed}
        labelled
        disabled={running || !points.some(isTrackable)}
        onClick={() => tracking.follow(points)}
      />
      <Button
        label="Steady the clip"
        tip="Track features all over the picture, and add a Stabilize step"
        icon={Anchor}
        labelled
        disabled={running}
        onClick={() => tracking.stabilize()}
      />
    </div>
  );
}

export function Points() {
  const session = useSession();
  const { editor, player } = session;
  const points = editor.landmarks.value;
  const sizes = player.footage.value?.sizes ?? [];
  const add = () => addPoint(session, session.hold(), middleOf(sizes[0]), "source");
  return (
    <section aria-label="Points">
      <header class="vl-heading">
        <strong>{sizes.length > 1 ? "Points of clip 0" : "Points"}</strong>
        <Button
          label="Add point"
          tip="Add a point, or click the picture"
          icon={Plus}
          labelled
          onClick={add}
        />
      </header>
      <TrackButtons />
      <ol>
        {points.map((point) => (
          <PointCard key={point.id} point={point} />
        ))}
        <Features />
      </ol>
      {!editor.points.value.length && (
        <p class="vl-none">Points move with the pixels under them.</p>
      )}
    </section>
  );
}
