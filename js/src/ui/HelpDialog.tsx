import { Dialog } from "./controls";
import { SHORTCUTS } from "./shortcuts";
import { useView } from "./view";

const GESTURES = [
  ["Click the picture", "Add a point"],
  ["Drag a point", "Move it and set a key"],
  ["Right-click a point", "Mark it out of shot"],
  ["Double-click a curve", "Add a key"],
  ["Shift-click, marquee", "Select more keys"],
  ["Shift while dragging", "Keep to one axis"],
  ["Alt on a Bézier handle", "Move one side alone"],
  ["Ctrl+wheel", "Zoom"],
  ["Ctrl+Shift+wheel", "Zoom the graph's values"],
  ["Shift+wheel, middle drag", "Pan"],
];

export function HelpDialog() {
  const rows = [...GESTURES, ...SHORTCUTS.map(({ keys, does }) => [keys[0], does])];
  return (
    <Dialog title="Keys and gestures" onClose={useView().close}>
      <div class="vl-help">
        {rows.map(([input, effect]) => (
          <div key={input}>
            {effect}
            <span>{input}</span>
          </div>
        ))}
      </div>
    </Dialog>
  );
}
