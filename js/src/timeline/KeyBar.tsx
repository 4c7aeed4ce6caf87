// Exact numbers and easing for the selected keys.
import { Trash2 } from "lucide-preact";
import { deleteSelected } from "../actions";
import type { Channel } from "../document/channels";
import { easeKeys, keysOp, keyValue, withValue } from "../document/keys";
import { clamp } from "../numbers";
import type { Key } from "../protocol";
import { useSession } from "../session";
import { Button } from "../ui/controls";
import { NumberField } from "../ui/NumberField";

const EASES = [
  ["smooth", "Smooth", "Ease in and out, with automatic handles"],
  ["linear", "Linear", "Go to the next key at an even pace"],
  ["hold", "Hold", "Keep the value until the next key"],
] as const;

function KeyFields({ channel, chosen }: { channel: Channel; chosen: Key }) {
  const { selection, player } = useSession();
  const last = player.last.value;
  const onFrame = (frame: number) => ({ ...chosen, frame: clamp(Math.round(frame), 0, last) });
  const names = channel.mode === "curve" ? ["value"] : chosen.xy ? ["x", "y"] : [];
  return (
    <>
      <span>frame</span>
      <NumberField
        label="Key frame"
        value={chosen.frame}
        limits={{ low: 0, high: last }}
        whole
        begin={() => (frame) => {
          selection.selectKeys([[channel, [onFrame(frame)]]]);
          return [keysOp(channel, [onFrame(frame)], [chosen])];
        }}
      />
      {names.map((name, line) => (
        <>
          <span>{name}</span>
          <NumberField
            label={`Key ${name}`}
            value={keyValue(chosen, line)}
            limits={channel.mode === "track" ? { unit: "x" } : channel.field}
            begin={() => (value) => [keysOp(channel, [withValue(chosen, line, value)])]}
          />
        </>
      ))}
    </>
  );
}

export function KeyBar() {
  const session = useSession();
  const entries = session.selection.keys.value;
  const all = entries.flatMap(([channel, keys]) => keys.map((key) => ({ channel, key })));
  const [first] = all;
  return (
    <span class="vl-keybar">
      {first && (
        <>
          {all.length === 1 ? (
            <KeyFields channel={first.channel} chosen={first.key} />
          ) : (
            <span>{all.length} keys</span>
          )}
          <span class="vl-group">
            {EASES.map(([ease, label, tip]) => (
              <Button
                key={ease}
                label={label}
                tip={tip}
                pressed={all.every(({ channel, key }) => (key.ease ?? channel.ease) === ease)}
                onClick={() =>
                  session.editor.commit(
                    "Change easing",
                    entries.map(([channel, keys]) => easeKeys(channel, keys, ease)),
                  )
                }
              />
            ))}
          </span>
          <Button
            label="Delete keys"
            shortcut="Delete"
            icon={Trash2}
            onClick={() => deleteSelected(session)}
          />
        </>
      )}
    </span>
  );
}
