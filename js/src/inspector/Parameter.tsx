// One number or position of a step: its value on this frame, its key, and how it changes in time.
import { Diamond } from "lucide-preact";
import { addKey } from "../actions";
import { keysOf, type Mode, modeOf, pathId } from "../document/channels";
import { deleteKeys, setKey } from "../document/keys";
import { clamp, format, round } from "../numbers";
import type { Field, Op, Path, Random, Value, XY } from "../protocol";
import { useSession } from "../session";
import { Select, TextField } from "../ui/controls";
import { NumberField } from "../ui/NumberField";

export interface ParameterProps {
  field: Field;
  /** Beside the control. */
  name: string;
  /** For screen readers and undo: the step's name too. */
  label: string;
  path: Path;
  value: Value;
}

type ValueProps = Pick<ParameterProps, "label" | "path" | "value">;

export const setTo = (path: Path, value: unknown): Op[] => [{ op: "set", path, value }];

/** The props of one item of a list value. */
export const item = (props: ParameterProps, index: number, name: string): ParameterProps => ({
  field: props.field,
  name,
  label: `${props.label} ${name}`,
  path: [...props.path, index],
  value: (props.value as Value[])[index] ?? null,
});

export const Name = ({ name, label }: Pick<ParameterProps, "name" | "label">) => (
  <>
    <span />
    <span title={label}>{name}</span>
  </>
);

export function KeyToggle({ label, path, value }: ValueProps) {
  const session = useSession();
  const here = keysOf(value).find(({ frame }) => frame === session.player.frame.value);
  const channel = session.channels.value.find(({ id }) => id === pathId(path));
  const toggle = () => {
    if (here && channel) session.editor.commit("Delete key", [deleteKeys(channel, [here])]);
    else addKey(session, path);
  };
  return (
    <button
      type="button"
      class="vl-button vl-diamond"
      style={{ color: channel?.color }}
      aria-label={`Key ${label}`}
      aria-pressed={here !== undefined}
      title={here ? "Delete the key on this frame" : "Set a key on this frame (K)"}
      onClick={toggle}
    >
      <Diamond size={12} aria-hidden="true" />
    </button>
  );
}

/** `shown` is the channel to put in the graph, if that is not the formula itself. */
function Formula({ label, path, value, shown = path }: ParameterProps & { shown?: Path }) {
  const { editor, selection } = useSession();
  const onEnter = (text: string) => {
    const isNumber = text.trim() !== "" && Number.isFinite(Number(text));
    editor.commit(`Change ${label}`, setTo(path, isNumber ? Number(text) : { expr: text }));
  };
  return (
    <TextField
      class="vl-formula"
      label={`${label} formula`}
      tip="Arithmetic and functions of t, frame, frames, seconds, width and height"
      value={(value as { expr: string }).expr}
      onFocus={() => selection.focus(shown)}
      onEnter={onEnter}
    />
  );
}

/** A constant, or what a curve is on this frame: changing that sets a key. */
export function NumberValue({ field, label, path, value }: ParameterProps) {
  const session = useSession();
  const mode = modeOf(value);
  const now = mode === "constant" ? value : session.valueAt(path);
  const begin = () => {
    if (mode === "constant") return (to: number) => setTo(path, to);
    const frame = session.hold();
    return (to: number) => [setKey(path, value, frame, to)];
  };
  const fromText = (text: string) => {
    if (text) return field.kind === "size" ? undefined : setTo(path, { expr: text });
    return field.optional && path.length === 3 ? setTo(path, null) : undefined;
  };
  if (mode !== "constant" && mode !== "curve") {
    return <output aria-label={label}>{typeof now === "number" ? format(now) : "–"}</output>;
  }
  return (
    <NumberField
      label={label}
      value={typeof now === "number" ? now : undefined}
      limits={field}
      whole={field.kind === "size"}
      placeholder={value === null ? field.unset : "–"}
      origin={field.low ?? 1}
      begin={begin}
      fromText={fromText}
      onFocus={() => mode === "curve" && session.selection.focus(path)}
    />
  );
}

/** How far to each side a value that is made random reaches at first, by unit. */
const SPREADS: Record<string, number> = { x: 10, y: 10, degrees: 10, pixels: 2, frames: 2 };
const PLAIN_SPREAD = 0.1;

function randomAround(now: number, { unit, low, high }: Field): Random {
  const spread = SPREADS[unit ?? ""] ?? PLAIN_SPREAD;
  const bound = (by: number) => clamp(round(now + by, 3), low ?? -Infinity, high ?? Infinity);
  return { low: bound(-spread), high: bound(spread), period: null };
}

function RandomRows({ field, label, path, value }: ParameterProps) {
  const { selection } = useSession();
  const { random } = value as { random: Random };
  const part = (name: keyof Random) => ({
    field,
    name,
    label: `${label} ${name}`,
    path: [...path, "random", name],
    value: random[name],
  });
  const period = part("period");
  return (
    <div
      class="vl-random"
      onFocusIn={() => selection.focus(path)}
      onPointerDownCapture={() => selection.focus(path)}
    >
      {[part("low"), part("high")].map((bound) => (
        <div class="vl-field" key={bound.name}>
          <Name {...bound} />
          {modeOf(bound.value) === "constant" ? (
            <NumberValue {...bound} />
          ) : modeOf(bound.value) === "formula" ? (
            <Formula {...bound} shown={path} />
          ) : (
            <output class="vl-wide">from Python</output>
          )}
        </div>
      ))}
      <div class="vl-field">
        <Name {...period} />
        <NumberField
          label={period.label}
          value={random.period ?? undefined}
          limits={{ unit: "x", low: 1 }}
          placeholder="per clip"
          origin={10}
          begin={() => (frames) => setTo(period.path, frames)}
          fromText={(text) => (text ? undefined : setTo(period.path, null))}
        />
        <output>{random.period ? "frames" : ""}</output>
      </div>
    </div>
  );
}

const MODE_NAMES: Partial<Record<Mode, string>> = { array: "per frame", other: "from Python" };

export function NumberRow(props: ParameterProps) {
  const { field, name, label, path, value } = props;
  const session = useSession();
  const mode = value === null ? field.unset : modeOf(value);
  const choices = [
    ...(field.optional && path.length === 3 ? [field.unset] : []),
    "constant",
    "curve",
    "formula",
    "random",
  ];
  const switchTo = (to: string) => {
    const evaluated = typeof value === "number" ? value : session.valueAt(path);
    const now =
      typeof evaluated === "number" ? evaluated : (keysOf(value)[0]?.value ?? field.low ?? 1);
    const toCurve = (): Op[] =>
      modeOf(value) === "constant"
        ? [setKey(path, value, session.hold(), now)]
        : [{ op: "simplify", path }];
    const plain = {
      [field.unset]: null,
      constant: Number(format(now)),
      formula: { expr: format(now) },
      random: { random: randomAround(now, field) },
    }[to];
    session.editor.commit(`Make ${label} a ${to}`, to === "curve" ? toCurve() : setTo(path, plain));
    session.selection.focus(path);
  };
  const keyable = value !== null && (mode === "constant" || mode === "curve");
  return (
    <>
      <div class="vl-field">
        {keyable ? <KeyToggle {...props} /> : <span />}
        <span title={label}>{name}</span>
        <NumberValue {...props} />
        <Select
          label={`${label} mode`}
          value={mode}
          options={[...new Set([...choices, mode])].map((each) => [
            each,
            MODE_NAMES[each as Mode] ?? each,
          ])}
          onChange={switchTo}
        />
        {mode === "formula" && <Formula {...props} />}
      </div>
      {mode === "random" && <RandomRows {...props} />}
    </>
  );
}

/** The x and y of a track on this frame: changing either sets a key. */
export function TrackValues({ label, path, value }: ValueProps) {
  const session = useSession();
  const xy = session.valueAt(path) as XY | undefined;
  if (!xy) return <output class="vl-wide">–</output>;
  return (
    <span class="vl-pair">
      {([0, 1] as const).map((axis) => (
        <NumberField
          key={axis}
          label={`${label} ${"xy"[axis]}`}
          value={xy[axis]}
          limits={{ unit: "x" }}
          onFocus={() => session.selection.focus(path)}
          begin={() => {
            const frame = session.hold();
            return (to) => [setKey(path, value, frame, xy.with(axis, to) as XY)];
          }}
        />
      ))}
    </span>
  );
}
