import {
  ChevronLeft,
  ChevronRight,
  Pause,
  Play,
  Repeat,
  SkipBack,
  SkipForward,
} from "lucide-preact";
import { jumpToKey, stepBy } from "../actions";
import { useSession } from "../session";
import { KeyBar } from "../timeline/KeyBar";
import { Button, Select, TextField } from "./controls";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4].map((speed) => [`${speed}`, `${speed}×`] as const);

function clock(seconds: number) {
  const hundredths = Math.round(seconds * 100);
  const rest = ((hundredths % 6000) / 100).toFixed(2).padStart(5, "0");
  return `${Math.floor(hundredths / 6000)}:${rest}`;
}

function Position() {
  const session = useSession();
  const { player } = session;
  const frame = player.frame.value;
  const digits = String(player.last.value).length;
  return (
    <span class="vl-position" style={{ "--digits": digits }}>
      <TextField
        label="Frame"
        tip="Frame, counted from 0"
        value={String(frame)}
        onFocus={() => player.pauseAt()}
        onArrow={(direction) => stepBy(session, direction)}
        onEnter={(text) => {
          if (Number.isFinite(Number(text))) player.pauseAt(Number(text));
          else session.report(`A frame is a number, not "${text}".`);
        }}
      />
      <span>/ {player.last.value}</span>
      <span class="vl-clock">{clock(player.timeOf(frame))}</span>
    </span>
  );
}

export function Transport() {
  const session = useSession();
  const { player } = session;
  const playing = player.playing.value;
  const loop = player.loop.value;
  return (
    <div class="vl-transport vl-bar">
      <Button
        label="Previous key"
        shortcut="↓"
        icon={SkipBack}
        onClick={() => jumpToKey(session, -1)}
      />
      <Button
        label="Previous frame"
        shortcut="←"
        icon={ChevronLeft}
        onClick={() => stepBy(session, -1)}
      />
      <Button
        label={playing ? "Pause" : "Play"}
        shortcut="Space"
        icon={playing ? Pause : Play}
        primary
        onClick={() => player.toggle()}
      />
      <Button
        label="Next frame"
        shortcut="→"
        icon={ChevronRight}
        onClick={() => stepBy(session, 1)}
      />
      <Button
        label="Next key"
        shortcut="↑"
        icon={SkipForward}
        onClick={() => jumpToKey(session, 1)}
      />
      <Position />
      <Select
        label="Speed"
        value={String(player.speed.value)}
        options={SPEEDS}
        onChange={(speed) => {
          player.speed.value = Number(speed);
        }}
      />
      {loop && (
        <Button
          label={`${loop[0]}–${loop[1]}`}
          tip="Loop the whole clip again"
          icon={Repeat}
          labelled
          pressed
          onClick={() => player.setLoop(0, player.last.value)}
        />
      )}
      <KeyBar />
    </div>
  );
}
