// The selected step's handles. The kernel says where they are and what dragging one means.
import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { polyline } from "../numbers";
import type { Gizmo, XY } from "../protocol";
import { useSession } from "../session";
import type { Picture } from "../stream/cache";
import { editDrag, locked } from "../ui/drag";
import { type Pane, toStage } from "./layout";

/** The kernel gets the pointer's way in strides of this length, to count whole turns. */
const STRIDE_PX = 24;
const SQUARE = "M-4.5-4.5h9v9h-9z";
const DISC = "M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0";
const ARROWS =
  "M0-11l4 5h-2.5v4.5H6V-4l5 4-5 4V1.5H1.5V6H4l-4 5-4-5h2.5V1.5H-6V4l-5-4 5-4v2.5h4.5V-6H-4z";
const LOOKS: Record<string, { shape: string; label: string }> = {
  move: { shape: ARROWS, label: "Move" },
  turn: { shape: DISC, label: "Turn" },
  scale: { shape: SQUARE, label: "Scale" },
  corner: { shape: DISC, label: "Move corner" },
  crop: { shape: SQUARE, label: "Resize crop" },
  target: { shape: "M-12 0h7M5 0h7M0-12v7M0 5v7", label: "Move target" },
  pivot: { shape: "M0-7l7 7-7 7-7-7z", label: "Move centre" },
};

/** Light dashes on a dark line, to show on any picture. */
const Guide = ({ d }: { d: string }) => (
  <>
    <path class="vl-guide vl-under" d={d} />
    <path class="vl-guide" d={d} />
  </>
);

interface Props {
  pane: Pane;
  step: string;
  handle: Gizmo["handles"][number];
}

function Handle({ pane, step, handle }: Props) {
  const session = useSession();
  const { shape, label } = LOOKS[handle.kind] ?? { shape: DISC, label: handle.kind };
  // While it is held it stays under the pointer, wherever the kernel will put it afterwards.
  const held = useSignal<XY | null>(null);
  const release = () => {
    held.value = null;
  };
  const at = held.value ?? toStage(pane, handle.xy);
  const onPointerDown = (press: PointerEvent) => {
    if (press.button !== 0) return;
    const frame = session.holdPicture();
    const way: XY[] = [[0, 0]];
    const onPicture = ([dx, dy]: XY): XY => [
      handle.xy[0] + dx / pane.scale,
      handle.xy[1] + dy / pane.scale,
    ];
    editDrag(press, session.editor, {
      label,
      end: release,
      cancel: release,
      ops(delta, event) {
        const now = locked(delta, event);
        held.value = toStage(pane, onPicture(now));
        const [x, y] = way.at(-1) ?? now;
        const trace = [...way, now].map(onPicture);
        if (Math.hypot(now[0] - x, now[1] - y) > STRIDE_PX) way.push(now);
        return [{ op: "handle", step, handle: handle.name, pane: pane.kind, frame, trace }];
      },
    });
  };
  return (
    <>
      {handle.anchor && <Guide d={polyline([toStage(pane, handle.anchor), at])} />}
      <g class={`vl-handle vl-handle-${handle.kind}`} transform={`translate(${at})`}>
        <circle class="vl-hit" r={12} data-handle={handle.name} onPointerDown={onPointerDown}>
          <title>{label}</title>
        </circle>
        <path d={shape} />
      </g>
    </>
  );
}

/** `children` go over the handles, but under targets: a pinned point lies right on its target. */
export function Handles({
  pane,
  picture,
  children,
}: {
  pane: Pane;
  picture: Picture;
  children: ComponentChildren;
}) {
  const step = useSession().selection.handled.value;
  const gizmo = picture.gizmos.find((each) => picture.step === step && each.pane === pane.kind);
  const outline = gizmo?.outline.map((xy) => toStage(pane, xy)) ?? [];
  const layer = (targets: boolean) =>
    step &&
    gizmo?.handles
      .filter(({ kind }) => (kind === "target") === targets)
      .map((handle) => <Handle key={handle.name} pane={pane} step={step} handle={handle} />);
  return (
    <>
      {outline.length > 0 && <Guide d={`${polyline(outline)}Z`} />}
      <g>{layer(false)}</g>
      {children}
      <g>{layer(true)}</g>
    </>
  );
}
