import { useSignal } from "@preact/signals";
import { clamp, format, round } from "../numbers";
import type { Field, Op } from "../protocol";
import { useSession } from "../session";
import { TextField } from "./controls";
import { editDrag } from "./drag";

/** How much a number changes for each pixel that the pointer moves. */
const SPEEDS: Record<string, number> = { x: 0.5, y: 0.5, degrees: 0.5, pixels: 0.05 };
const PLAIN_SPEED = 0.005;

interface Props {
  label: string;
  value: number | undefined;
  limits?: Partial<Pick<Field, "unit" | "low" | "high" | "stride">>;
  whole?: boolean;
  placeholder?: string;
  /** Where a drag starts when there is no value. */
  origin?: number;
  /** Called when an edit begins. It gives the function that makes the edit's ops. */
  begin(): (value: number) => Op[];
  /** The ops for typed text that is not a number, if there are any. */
  fromText?(text: string): Op[] | undefined;
  onFocus?(): void;
}

/** A number to drag or to type. */
export function NumberField({ label, value, limits, whole, ...props }: Props) {
  const { editor, report } = useSession();
  const dragged = useSignal<number | null>(null);
  const stride = limits?.stride ?? (whole ? 1 : 0);
  const speed = stride ? 0.5 : (SPEEDS[limits?.unit ?? ""] ?? PLAIN_SPEED);
  const start = value ?? props.origin ?? 0;
  const bounded = (number: number) =>
    clamp(number, limits?.low ?? -Infinity, limits?.high ?? Infinity);
  const low = limits?.low ?? 0;
  const tidy = (number: number) =>
    bounded(stride ? low + Math.round((number - low) / stride) * stride : round(number, 4));
  const gain = (event: MouseEvent | KeyboardEvent) =>
    event.altKey ? 0.1 : event.shiftKey ? 10 : 1;
  const set = (number: number) => editor.commit(`Change ${label}`, props.begin()(number));

  const onPointerDown = (press: PointerEvent, input: HTMLInputElement) => {
    if (press.button !== 0 || input.matches(":focus")) return;
    press.preventDefault();
    input.closest<HTMLElement>(".vidlab")?.focus({ preventScroll: true });
    props.onFocus?.();
    const ops = props.begin();
    let [total, before] = [start, 0];
    const release = () => {
      dragged.value = null;
    };
    editDrag(press, editor, {
      label: `Change ${label}`,
      ops([dx], event) {
        total = bounded(total + (dx - before) * speed * gain(event));
        before = dx;
        dragged.value = tidy(total);
        return ops(dragged.value);
      },
      end: release,
      cancel: release,
      click() {
        input.focus();
        input.select();
      },
    });
  };

  const onEnter = (typed: string) => {
    const text = typed.trim();
    if (text !== "" && Number.isFinite(Number(text))) return set(Number(text));
    const ops = props.fromText?.(text);
    if (ops) editor.commit(`Change ${label}`, ops);
    else report(`${label} takes a number, not "${text}".`);
  };

  const shown = dragged.value ?? value;
  return (
    <TextField
      class="vl-number"
      label={label}
      tip={`${label}: drag to change (Alt: fine, Shift: coarse), or click to type`}
      value={shown === undefined ? "" : format(shown)}
      placeholder={props.placeholder}
      onEnter={onEnter}
      onFocus={props.onFocus}
      onPointerDown={onPointerDown}
      onArrow={(direction, event) =>
        set(tidy(start + direction * (stride || 2 * speed) * gain(event)))
      }
    />
  );
}
