// During a drag, redrawing the controls would occupy the page just as the picture comes back.
// So they wait for it, briefly, and the two are drawn together.
import { options } from "preact";
import type { Session } from "../session";

const LONGEST_WAIT_MS = 24;

export function drawPictureFirst({ editor, presenter }: Session, lifetime: AbortSignal) {
  let waiting: (() => void) | undefined;
  let timer: number | undefined;
  const release = () => {
    clearTimeout(timer);
    if (waiting) queueMicrotask(waiting);
    waiting = undefined;
  };
  // Each lab loads the bundle anew, so these are this lab's own options.
  options.debounceRendering = (render) => {
    waiting = render;
    if (editor.draft.peek()) timer = setTimeout(release, LONGEST_WAIT_MS);
    else release();
  };
  for (const signal of [presenter.shown, editor.outbox.edits]) {
    lifetime.addEventListener(
      "abort",
      signal.subscribe(() => queueMicrotask(release)),
    );
  }
}
