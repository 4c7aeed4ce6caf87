import { useSignalEffect } from "@preact/signals";
import { useMemo, useRef } from "preact/hooks";
import { Points } from "../inspector/Points";
import { StepMenu } from "../inspector/StepMenu";
import { Steps } from "../inspector/Steps";
import { useSession } from "../session";
import { Stage } from "../stage/Stage";
import { Timeline } from "../timeline/Timeline";
import { ExportDialog } from "./ExportDialog";
import { HelpDialog } from "./HelpDialog";
import { Notices } from "./Notices";
import { handleKey } from "./shortcuts";
import { Toolbar } from "./Toolbar";
import { Transport } from "./Transport";
import { View, ViewContext } from "./view";

const DIALOGS = { steps: StepMenu, export: ExportDialog, help: HelpDialog };

export function App() {
  const session = useSession();
  const view = useMemo(() => new View(), []);
  const root = useRef<HTMLDivElement>(null);
  const Dialog = view.dialog.value && DIALOGS[view.dialog.value];
  useSignalEffect(() => root.current?.setAttribute("data-settled", String(session.settled.value)));

  const takeFocus = () => root.current?.focus({ preventScroll: true });
  // A clicked button would keep the focus, and Space would press it again instead of playing.
  const onClick = (event: MouseEvent) => {
    const pressed = (event.target as Element).closest("button, [type=checkbox]");
    if (event.detail && pressed && !pressed.closest(".vl-dialog")) takeFocus();
  };
  // Pressed keys and points get replaced as they move, so the browser cannot be left to do this.
  const onPointerDown = (event: PointerEvent) => {
    if ((event.target as Element).closest(".vl-surface")) takeFocus();
  };

  return (
    <ViewContext.Provider value={view}>
      <div
        class="vidlab"
        role="application"
        aria-label="Video lab"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: an application takes its own keys
        tabIndex={0}
        ref={root}
        data-jp-suppress-context-menu
        onKeyDown={(event) => handleKey(event, session, view)}
        onClickCapture={onClick}
        onPointerDownCapture={onPointerDown}
        // JupyterLab would move the focus to the cell, or start dragging it.
        onMouseDown={(event) => event.stopPropagation()}
      >
        <div class="vl-frame" inert={Boolean(Dialog)}>
          <Toolbar root={root} />
          <Notices />
          <Stage />
          <Transport />
          <Timeline />
          <aside class="vl-inspector" aria-label="Inspector">
            <div>
              <Steps />
              <Points />
            </div>
          </aside>
        </div>
        {Dialog && <Dialog />}
      </div>
    </ViewContext.Provider>
  );
}
