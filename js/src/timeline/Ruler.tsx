// Frame numbers, thumbnails, the loop's ends, and the bar of fresh frames. Drag it to scrub.
import { useEffect, useRef } from "preact/hooks";
import { clamp } from "../numbers";
import type { XY } from "../protocol";
import { useSession } from "../session";
import { drag, navigable, within } from "../ui/drag";
import { freshContext } from "../ui/hooks";
import type { Scale } from "./axis";
import { frameTicks } from "./marks";
import type { Lane } from "./Timeline";

const NUMBERS_HEIGHT = 20;
const STRIP_HEIGHT = 32;

function Strip({ time, width }: { time: Scale; width: number }) {
  const { stream, player } = useSession();
  const { thumbnails } = stream;
  const canvas = useRef<HTMLCanvasElement>(null);
  const [w = 16, h = 9] = player.footage.value?.sizes[0] ?? [];
  const tile = clamp((STRIP_HEIGHT * w) / h, 24, 96);
  const last = player.last.value;
  const [left, right] = [Math.max(0, time.to(0)), Math.min(width, time.to(Math.max(1, last)))];
  // On a grid of powers of two, so that panning and zooming reuse what has been fetched.
  const stride = 2 ** Math.max(0, Math.floor(Math.log2(tile / time.perUnit)));
  const frames = Array.from({ length: Math.max(0, Math.ceil((right - left) / tile)) }, (_, i) =>
    clamp(Math.round(time.from(left + (i + 0.5) * tile) / stride) * stride, 0, last),
  );
  thumbnails.version.value;
  useEffect(() => {
    if (player.footage.value) thumbnails.want(frames);
    const context = freshContext(canvas.current, [width, STRIP_HEIGHT]);
    for (const [index, frame] of frames.entries()) {
      const bitmap = thumbnails.bitmaps.get(frame);
      if (bitmap) context?.drawImage(bitmap, left + index * tile, 0, tile - 1, STRIP_HEIGHT);
    }
    context?.clearRect(right, 0, width, STRIP_HEIGHT);
  });
  return <canvas class="vl-strip" ref={canvas} />;
}

function FreshBar({ time }: { time: Scale }) {
  const { stream } = useSession();
  stream.cache.version.value;
  const fresh = [...stream.cache.pictures.values()]
    .filter((picture) => stream.isFresh(picture))
    .map(({ frame }) => frame)
    .sort((a, b) => a - b);
  const runs: XY[] = [];
  for (const frame of fresh) {
    const run = runs.at(-1);
    if (run?.[1] === frame - 1) run[1] = frame;
    else runs.push([frame, frame]);
  }
  const y = NUMBERS_HEIGHT + STRIP_HEIGHT + 3;
  const half = clamp(time.perUnit / 2, 0.5, 6);
  return (
    <path
      class="vl-fresh"
      data-frames={fresh.length}
      d={runs.map(([a, b]) => `M${time.to(a) - half} ${y}H${time.to(b) + half}`).join("")}
    >
      <title>Frames that are rendered and up to date</title>
    </path>
  );
}

function LoopEnds({ time }: { time: Scale }) {
  const { player } = useSession();
  const range = player.range.value;
  const [start, stop] = [time.to(range[0]), time.to(range[1])];
  const press = (end: 0 | 1) => (event: PointerEvent) =>
    drag(event, {
      move: ([dx]) => player.setLoop(range[end] + dx / time.perUnit, range[end ? 0 : 1]),
      cancel: () => player.setLoop(...range),
    });
  return (
    <>
      {player.loop.value && (
        <path class="vl-outside" d={`M0 0H${start}v60H0zM${stop} 0H9999v60H${stop}z`} />
      )}
      {([0, 1] as const).map((end) => (
        <rect
          key={end}
          class="vl-loop-end"
          aria-label={end ? "Loop end" : "Loop start"}
          x={end ? stop + 2 : start - 10}
          y={NUMBERS_HEIGHT}
          width={8}
          height={STRIP_HEIGHT}
          rx={3}
          onPointerDown={press(end)}
        >
          <title>{end ? "Drag the loop's end (O)" : "Drag the loop's start (I)"}</title>
        </rect>
      ))}
    </>
  );
}

export function Ruler({ time, navigation, width }: Lane & { width: number }) {
  const { player } = useSession();
  const onPointerDown = (press: PointerEvent) => {
    if (press.button !== 0) return;
    const [x] = within(press.currentTarget as Element, press);
    player.pauseAt(time.from(x));
    drag(press, { move: ([dx]) => player.seek(time.from(x + dx)) });
  };
  return (
    <div class="vl-ruler vl-surface" {...navigable(navigation)} onPointerDown={onPointerDown}>
      <Strip time={time} width={width} />
      <svg aria-label="Frames">
        {frameTicks(time).map((frame) => (
          <text key={frame} x={time.to(frame)} y={14}>
            {frame}
          </text>
        ))}
        <FreshBar time={time} />
        <LoopEnds time={time} />
      </svg>
    </div>
  );
}
