// During a drag, redrawing the controls would occupy the page just as the picture comes back.
// So they wait for it, briefly, and the two are drawn together.
import { options } from "preact";
import type { Editor } from "../document/editor";
import { onAbort } from "../lifetime";
import type { Session } from "../session";

const LONGEST_WAIT_MS = 24;

// A host may load the bundle once for all its labs, which then share Preact's options.
const editors = new Set<Editor>();
let waiting: (() => void) | undefined;
let timer: number | undefined;

function release() {
  clearTimeout(timer);
  if (waiting) queueMicrotask(waiting);
  waiting = undefined;
}

options.debounceRendering = (render) => {
  waiting = render;
  if ([...editors].some(({ draft }) => draft.peek())) timer = setTimeout(release, LONGEST_WAIT_MS);
  else release();
};

export function drawPictureFirst({ editor, presenter }: Session, lifetime: AbortSignal) {
  editors.add(editor);
  onAbort(
    lifetime,
    () => editors.delete(editor),
    presenter.shown.subscribe(() => queueMicrotask(release)),
    editor.outbox.edits.subscribe(() => queueMicrotask(release)),
  );
}
