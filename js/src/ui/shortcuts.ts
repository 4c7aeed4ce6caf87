import * as actions from "../actions";
import type { Session } from "../session";
import type { View } from "./view";

interface Shortcut {
  keys: string[];
  does: string;
  run(session: Session, view: View): void;
}

export const SHORTCUTS: Shortcut[] = [
  { keys: ["Space"], does: "Play or pause", run: ({ player }) => player.toggle() },
  { keys: ["←"], does: "Previous frame", run: (session) => actions.stepBy(session, -1) },
  { keys: ["→"], does: "Next frame", run: (session) => actions.stepBy(session, 1) },
  { keys: ["Shift+←"], does: "Ten frames back", run: (session) => actions.stepBy(session, -10) },
  { keys: ["Shift+→"], does: "Ten frames on", run: (session) => actions.stepBy(session, 10) },
  { keys: ["↓"], does: "Previous key", run: (session) => actions.jumpToKey(session, -1) },
  { keys: ["↑"], does: "Next key", run: (session) => actions.jumpToKey(session, 1) },
  { keys: ["N"], does: "Next doubtful stretch", run: (s) => actions.jumpToDoubt(s, 1) },
  { keys: ["Shift+N"], does: "Previous doubtful stretch", run: (s) => actions.jumpToDoubt(s, -1) },
  { keys: ["B"], does: "Bridge this gap", run: actions.bridgeGap },
  { keys: ["T"], does: "Track the selected point, or all", run: actions.track },
  { keys: ["Home"], does: "First frame", run: ({ player }) => player.pauseAt(0) },
  { keys: ["End"], does: "Last frame", run: ({ player }) => player.pauseAt(player.last.value) },
  {
    keys: ["I"],
    does: "Start the loop here",
    run: ({ player }) => player.setLoop(player.frame.value, player.range.value[1]),
  },
  {
    keys: ["O"],
    does: "End the loop here",
    run: ({ player }) => player.setLoop(player.range.value[0], player.frame.value),
  },
  { keys: ["K"], does: "Add a key", run: actions.addKeyToSelection },
  { keys: ["Delete", "Backspace"], does: "Delete the selection", run: actions.deleteSelected },
  { keys: ["Ctrl+A"], does: "Select all keys", run: actions.selectAllKeys },
  { keys: ["Ctrl+C"], does: "Copy keys", run: actions.copyKeys },
  { keys: ["Ctrl+V"], does: "Paste keys at the playhead", run: actions.pasteKeys },
  { keys: ["Ctrl+Z"], does: "Undo", run: actions.undo },
  { keys: ["Ctrl+Shift+Z", "Ctrl+Y"], does: "Redo", run: actions.redo },
  { keys: ["Escape"], does: "Cancel a drag, or deselect", run: (s) => s.selection.clear() },
  {
    keys: ["F"],
    does: "Fit the picture and the timeline",
    run({ axis }, view) {
      axis.fit();
      view.fit();
    },
  },
];

const NAMES: Record<string, string> = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
};

function chord(event: KeyboardEvent): string {
  const key = NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  const held = [event.ctrlKey || event.metaKey, event.altKey, event.shiftKey];
  return [...["Ctrl", "Alt", "Shift"].filter((_, index) => held[index]), key].join("+");
}

const FOR_THE_NOTEBOOK = ["Shift+Enter", "Ctrl+Enter", "Alt+Enter", "Ctrl+S"];

export function handleKey(event: KeyboardEvent, session: Session, view: View) {
  const pressed = chord(event);
  if (FOR_THE_NOTEBOOK.includes(pressed)) return;
  // Every other key stays here: to JupyterLab, a stray "x" means "cut this cell".
  event.stopPropagation();
  const target = event.target as Element;
  if (target.closest("input:not([type=checkbox], [type=color]), .vl-dialog")) return;
  if (target.matches("select") && !pressed.startsWith("Ctrl")) return;
  if (pressed === "Space" && target.matches("input, button")) return;
  const shortcut = SHORTCUTS.find(({ keys }) => keys.includes(pressed));
  if (!shortcut) return;
  event.preventDefault();
  shortcut.run(session, view);
}
