import { useComputed } from "@preact/signals";
import { Eye, EyeOff, Plus, Trash2 } from "lucide-preact";
import { pointPath } from "../document/channels";
import { newPoint, placePoint, renamePoint } from "../document/points";
import type { Point, XY } from "../protocol";
import { useSession } from "../session";
import { Button, TextField } from "../ui/controls";
import { ColorInput } from "./ColorInput";
import { KeyToggle, setTo, TrackValues } from "./Parameter";

function middleOf([width, height]: XY = [0, 0]): XY {
  return [width / 2, height / 2];
}

function PointCard({ point }: { point: Point }) {
  const session = useSession();
  const { editor, selection, catalog, player } = session;
  const { id, name } = point;
  const track = { label: name, path: pointPath(id), value: point.position };
  const absent = useComputed(() => !session.valueAt(pointPath(id))).value;
  const selected = selection.pointId.value === id;
  const toggleAbsent = () => {
    const frame = session.hold();
    const seen = point.position.track?.findLast((key) => key.xy && key.frame < frame)?.xy;
    const xy = absent ? (seen ?? middleOf(player.footage.value?.sizes[0])) : null;
    editor.commit(absent ? "Place point" : "Mark absent", [placePoint(id, frame, xy, "source")]);
  };
  return (
    <li
      class={`vl-card ${selected ? "vl-selected" : ""}`}
      aria-label={name}
      onPointerDownCapture={() => selection.selectPoint(id)}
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
        <Button
          label={`${name} is out of shot`}
          tip={absent ? "Out of shot: bring it back" : "Mark it out of shot"}
          shortcut={absent ? undefined : "right-click"}
          icon={absent ? EyeOff : Eye}
          pressed={absent}
          onClick={toggleAbsent}
        />
        <Button
          label={`Delete ${name}`}
          icon={Trash2}
          onClick={() => editor.commit("Delete point", [{ op: "remove", path: ["points", id] }])}
        />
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

export function Points() {
  const session = useSession();
  const { editor, player, selection } = session;
  const { points } = editor.doc.value;
  const add = () => {
    const point = newPoint(editor.doc.value);
    editor.commit("Add point", [
      { op: "append", path: ["points"], value: point },
      placePoint(point.id, session.hold(), middleOf(player.footage.value?.sizes[0]), "source"),
    ]);
    selection.selectPoint(point.id);
  };
  return (
    <section aria-label="Points">
      <header class="vl-heading">
        <strong>Points</strong>
        <Button
          label="Add point"
          tip="Add a point, or click the picture"
          icon={Plus}
          labelled
          onClick={add}
        />
      </header>
      <ol>
        {points.map((point) => (
          <PointCard key={point.id} point={point} />
        ))}
      </ol>
      {!points.length && <p class="vl-none">Points move with the pixels under them.</p>}
    </section>
  );
}
