import { useComputed } from "@preact/signals";
import { markAbsent } from "../actions";
import { useSession } from "../session";
import { Button } from "../ui/controls";

/** What to do about the selected point, on a frame where it is unknown. */
export function Unknown() {
  const session = useSession();
  const { editor, selection, player } = session;
  const point = useComputed(() => {
    const selected = selection.point.value;
    return selected && !player.playing.value && session.isUnknown(selected.id) ? selected : null;
  }).value;
  if (!point) return null;
  const { id, name } = point;
  return (
    <div class="vl-unknown" role="status">
      <span>
        <b>{name}</b> is unknown. Click where it is, or mark it out of shot:
      </span>
      <Button label="This frame" onClick={() => markAbsent(session, id, session.holdPicture())} />
      <Button
        label="Whole stretch"
        onClick={() =>
          editor.commit("Mark absent", [
            { op: "hide_stretch", point: id, frame: session.holdPicture() },
          ])
        }
      />
    </div>
  );
}
