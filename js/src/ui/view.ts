// What each view of a lab keeps for itself.
import { signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { XY } from "../protocol";
import { FITTED, type Layout } from "../stage/layout";

export class View {
  readonly layout = signal<Layout | null>(null);
  readonly camera = signal(FITTED);
  /** Where the wipe stands, from 0 to 1. */
  readonly wipe = signal(0.5);
  readonly dialog = signal<"steps" | "export" | "help" | null>(null);
  /** The graph's value range, once the user has zoomed it or dragged in it. */
  readonly values = signal<{ channel: string; range: XY; pinned: boolean } | null>(null);

  fit() {
    this.camera.value = FITTED;
    this.values.value = null;
  }

  readonly open = (dialog: View["dialog"]["value"]) => {
    this.dialog.value = dialog;
  };

  readonly close = () => this.open(null);
}

export const ViewContext = createContext<View | null>(null);
export const useView = () => useContext(ViewContext) as View;
