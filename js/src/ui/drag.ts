// Drags, for mouse, pen and touch alike.
import type { Editor } from "../document/editor";
import type { Op, XY } from "../protocol";

const THRESHOLD_PX = 3;
/** A mouse can report a thousand times a second. */
const RAW_MOVE_MS = 12;

interface DragHandlers {
  /** `delta` is in CSS pixels from the press. */
  move(delta: XY, event: PointerEvent): void;
  end?(): void;
  /** Esc, or the browser took the pointer away. */
  cancel?(): void;
  /** Released before it became a drag. */
  click?(): void;
}

export function drag(press: PointerEvent, handlers: DragHandlers) {
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  // The pressed element may be replaced while it is dragged; the lab's root stays.
  const root = (press.currentTarget as Element).closest(".vidlab");
  let started = false;
  const finish = (handler?: () => void) => {
    listening.abort();
    handler?.();
  };
  const on = (type: string, handler: (event: PointerEvent) => void) => {
    const own = (event: Event) =>
      (event as PointerEvent).pointerId === press.pointerId && handler(event as PointerEvent);
    addEventListener(type, own, options);
  };

  let movedAt = -Infinity;
  const move = (event: PointerEvent) => {
    const delta: XY = [event.clientX - press.clientX, event.clientY - press.clientY];
    if (!started && Math.hypot(...delta) < THRESHOLD_PX) return;
    if (!started) root?.setPointerCapture(press.pointerId);
    started = true;
    movedAt = event.timeStamp;
    handlers.move(delta, event);
  };
  // "pointermove" waits for the next animation frame, by when the picture could be back.
  on("pointerrawupdate", (event) => event.timeStamp - movedAt >= RAW_MOVE_MS && move(event));
  on("pointermove", (event) => event.timeStamp !== movedAt && move(event));
  on("pointerup", () => finish(started ? handlers.end : handlers.click));
  on("pointercancel", () => finish(handlers.cancel));
  addEventListener(
    "keydown",
    (event) => {
      // Other keys wait too: an undo or a delete would pull the drag's subject from under it.
      event.stopPropagation();
      if (event.key === "Escape") finish(handlers.cancel);
    },
    options,
  );
  press.stopPropagation();
}

interface EditDrag extends Omit<DragHandlers, "move"> {
  label: string;
  /** The whole edit so far, from the state at the press. */
  ops(delta: XY, event: PointerEvent): Op[];
}

/** A drag that is shown live and kept as one transaction when it ends. */
export function editDrag(press: PointerEvent, editor: Editor, edit: EditDrag) {
  drag(press, {
    move: (delta, event) => editor.preview(edit.ops(delta, event), event.timeStamp),
    end() {
      editor.commit(edit.label, editor.draft.peek() ?? []);
      edit.end?.();
    },
    cancel() {
      editor.preview(null);
      editor.problem.value = null;
      edit.cancel?.();
    },
    click: edit.click,
  });
}

/** With Shift, only the longer of the two movements counts. */
export function locked([dx, dy]: XY, event: PointerEvent): XY {
  if (!event.shiftKey) return [dx, dy];
  return Math.abs(dx) >= Math.abs(dy) ? [dx, 0] : [0, dy];
}

/** The pointer in CSS pixels from the element's top-left corner. */
export function within(element: Element | null, event: MouseEvent): XY {
  const box = element?.getBoundingClientRect();
  return [event.clientX - (box?.left ?? 0), event.clientY - (box?.top ?? 0)];
}

export interface Navigation {
  zoom(factor: number, at: XY, event: WheelEvent): void;
  pan(by: XY): void;
}

export function panDrag(press: PointerEvent, { pan }: Navigation, click?: () => void) {
  let before: XY = [0, 0];
  drag(press, {
    move(delta) {
      pan([delta[0] - before[0], delta[1] - before[1]]);
      before = delta;
    },
    click,
  });
}

/** Ctrl+wheel zooms; Shift+wheel and a middle drag pan. A plain wheel is left to the notebook. */
export const navigable = (navigation: Navigation) => ({
  onWheel(event: WheelEvent) {
    const zooming = event.ctrlKey || event.metaKey;
    if (!zooming && !event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    const amount = (event.deltaY || event.deltaX) * (event.deltaMode ? 32 : 1);
    const at = within(event.currentTarget as Element, event);
    if (zooming) navigation.zoom(2 ** (-amount / 240), at, event);
    else navigation.pan([-amount, 0]);
  },
  onPointerDownCapture(event: PointerEvent) {
    if (event.button !== 1) return;
    event.preventDefault();
    panDrag(event, navigation);
  },
});
