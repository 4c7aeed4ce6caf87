import { useComputed, useSignal } from "@preact/signals";
import { X } from "lucide-preact";
import { BRIDGE_TIP, bridgeBlack, jumpToDoubt } from "../actions";
import type { Recoverable } from "../document/recovery";
import { useSession } from "../session";
import { Button, Select } from "./controls";

function describe({ seconds, summary }: Recoverable) {
  const when = new Date(seconds * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return `${when}: ${summary}`;
}

function RecoveryOffer() {
  const { recovery, report } = useSession();
  const chosen = useSignal("");
  const offers = recovery.offers.value;
  const offer = offers.find(({ lab }) => lab === chosen.value) ?? offers[0];
  if (!offer) return null;
  return (
    <div class="vl-notice" role="status">
      <span>
        There is earlier work on this clip from{" "}
        {offers.length === 1 ? (
          `${describe(offer)}.`
        ) : (
          <Select
            label="Recovery copy"
            value={offer.lab}
            options={offers.map((each) => [each.lab, describe(each)])}
            onChange={(lab) => {
              chosen.value = lab;
            }}
          />
        )}
      </span>
      <Button label="Restore" primary onClick={() => recovery.restore(offer)} />
      <Button
        label="Discard"
        tip="Delete this recovery copy for good"
        onClick={() => recovery.discard(offer).catch(report)}
      />
      <Button
        label="Not now"
        icon={X}
        onClick={() => {
          recovery.offers.value = [];
        }}
      />
    </div>
  );
}

function BlackFrames() {
  const session = useSession();
  const count = session.editor.state.value?.black;
  const inGap = useComputed(
    () =>
      !session.player.playing.value &&
      Boolean(session.presenter.shown.value?.picture.unknown.length),
  ).value;
  if (!count) return null;
  return (
    <div class="vl-notice vl-warning" role="status">
      <span>
        {count === 1 ? "1 frame is" : `${count} frames are`} black, because a point that Redact
        hides is unknown there. Place it, bridge the gap, or mark it out of shot.
      </span>
      <Button
        label="Bridge this gap"
        tip={BRIDGE_TIP}
        disabled={!inGap}
        onClick={() => bridgeBlack(session)}
      />
      <Button label="Next black frame" primary onClick={() => jumpToDoubt(session, 1, true)} />
    </div>
  );
}

export function Notices() {
  const { editor } = useSession();
  const dismissed = useSignal<string[]>([]);
  const notices = editor.state.value?.notices ?? [];
  return (
    <div class="vl-notices">
      {notices
        .filter(({ text }) => !dismissed.value.includes(text))
        .map(({ text, warning }) => (
          <div key={text} class={`vl-notice ${warning ? "vl-warning" : ""}`} role="status">
            <span>{text}</span>
            <Button
              label="Dismiss"
              icon={X}
              onClick={() => {
                dismissed.value = [...dismissed.value, text];
              }}
            />
          </div>
        ))}
      <BlackFrames />
      <RecoveryOffer />
    </div>
  );
}

export function Problem() {
  const { problem } = useSession().editor;
  if (!problem.value) return null;
  return (
    <div class="vl-problem" role="alert">
      <span>{problem.value}</span>
      <Button
        label="Dismiss"
        icon={X}
        onClick={() => {
          problem.value = null;
        }}
      />
    </div>
  );
}
