// The points, their names and their trails, on one pane.
import { markAbsent } from "../actions";
import { placePoint } from "../document/points";
import { polyline, tidyPosition } from "../numbers";
import type { Point } from "../protocol";
import { useSession } from "../session";
import type { Picture } from "../stream/cache";
import { editDrag, locked } from "../ui/drag";
import { LABEL_OFFSET, legible } from "./labels";
import { type Pane, toStage } from "./layout";

interface Props {
  pane: Pane;
  picture: Picture;
}

function Trail({ pane, picture, point }: Props & { point: Point }) {
  const leg = (direction: number) =>
    polyline(
      Array.from({ length: picture.trail + 1 }, (_, step) => {
        const xy = picture.positions.at(point.id, pane.kind, picture.frame + step * direction);
        return xy && toStage(pane, xy);
      }),
    );
  return (
    <g class="vl-trail" stroke={point.color}>
      <path d={leg(-1)} />
      <path d={leg(1)} stroke-dasharray="2 4" />
    </g>
  );
}

function Marker({ pane, picture, point, named }: Props & { point: Point; named: boolean }) {
  const session = useSession();
  const { editor, selection } = session;
  const xy = picture.positions.at(point.id, pane.kind, picture.frame);
  if (!xy) return null;
  const keyed = point.position.track?.some(({ frame }) => frame === picture.frame);

  const onPointerDown = (press: PointerEvent) => {
    if (press.button !== 0) return;
    const frame = session.holdPicture();
    selection.selectPoint(point.id);
    editDrag(press, editor, {
      label: "Move point",
      ops(delta, event) {
        const [dx, dy] = locked(delta, event);
        const to = tidyPosition([xy[0] + dx / pane.scale, xy[1] + dy / pane.scale]);
        return [placePoint(point.id, frame, to, pane.kind)];
      },
    });
  };
  const onContextMenu = (event: MouseEvent) => {
    event.preventDefault();
    event.stopPropagation();
    selection.selectPoint(point.id);
    markAbsent(session, point.id, session.holdPicture());
  };

  return (
    <g
      class={`vl-marker ${selection.pointId.value === point.id ? "vl-selected" : ""}`}
      transform={`translate(${toStage(pane, xy)})`}
      style={{ color: point.color }}
    >
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the inspector is the keyboard's way */}
      <circle
        class="vl-hit"
        r={11}
        aria-label={point.name}
        onPointerDown={onPointerDown}
        onContextMenu={onContextMenu}
      >
        <title>Drag to move and set a key. Right-click to mark it out of shot.</title>
      </circle>
      <circle class="vl-halo" r={6} />
      <circle class="vl-ring" r={6} />
      <circle r={keyed ? 3 : 1} fill="currentColor" />
      <text x={LABEL_OFFSET[0]} y={LABEL_OFFSET[1]} class={named ? "" : "vl-crowded"}>
        {point.name}
      </text>
    </g>
  );
}

export function Markers(props: Props) {
  const { editor, trails, selection } = useSession();
  const { pane, picture } = props;
  const points = editor.landmarks.value;
  const labels = points.flatMap(({ id, name }) => {
    const xy = picture.positions.at(id, pane.kind, picture.frame);
    return xy ? { id, name, at: toStage(pane, xy) } : [];
  });
  const named = legible(labels, selection.pointId.value);
  return (
    <>
      {trails.value && points.map((point) => <Trail key={point.id} {...props} point={point} />)}
      {points.map((point) => (
        <Marker key={point.id} {...props} point={point} named={named.has(point.id)} />
      ))}
    </>
  );
}

/** The points of a grid's further clips or draws, which are only shown. */
export function Dots({ pane, picture }: Props) {
  return (
    <g class="vl-dots">
      {picture.dots[pane.image - 2]?.map(({ name, color, xy }) => {
        const [x, y] = toStage(pane, xy);
        return <circle key={name} aria-label={name} cx={x} cy={y} r={3.5} fill={color} />;
      })}
    </g>
  );
}
