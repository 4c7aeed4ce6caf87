import { BRIDGE_TIP, bridgeGap, markAbsent } from "../actions";
import { useSession } from "../session";
import { Button } from "../ui/controls";

/** What to do about the highlighted point, on a frame where it is unknown. */
export function Unknown() {
  const session = useSession();
  const { editor } = session;
  const point = session.toMend.value;
  if (!point) return null;
  const { id, name } = point;
  return (
    <div class="vl-unknown" role="status">
      <span>
        <b>{name}</b> is unknown. Click it, or
      </span>
      <Button
        label="Bridge this gap"
        tip={BRIDGE_TIP}
        shortcut="B"
        onClick={() => bridgeGap(session)}
      />
      <span>Out of shot:</span>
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
