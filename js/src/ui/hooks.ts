import { type Signal, useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { XY } from "../protocol";

/** The element's size in CSS pixels. */
export function useSize(ref: RefObject<Element | null>): Signal<XY> {
  const size = useSignal<XY>([0, 0]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry) size.value = [entry.contentRect.width, entry.contentRect.height];
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, [ref, size]);
  return size;
}

export function useOnScreen(ref: RefObject<Element | null>): Signal<boolean> {
  const onScreen = useSignal(true);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((entries) => {
      onScreen.value = entries.at(-1)?.isIntersecting ?? true;
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, [ref, onScreen]);
  return onScreen;
}

/** Sizes a canvas to the screen's own pixels, clears it, and returns a context in CSS pixels. */
export function freshContext(canvas: HTMLCanvasElement | null, [width, height]: XY) {
  const context = canvas?.getContext("2d");
  if (!canvas || !context || !width || !height) return null;
  const columns = Math.round(width * devicePixelRatio);
  const rows = Math.round(height * devicePixelRatio);
  if (canvas.width !== columns || canvas.height !== rows) {
    canvas.width = columns;
    canvas.height = rows;
  }
  context.setTransform(columns / width, 0, 0, rows / height, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}
