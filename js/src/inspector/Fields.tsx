// A control for each kind of field. A kind that is not listed here is shown, and edited in Python.
import { X } from "lucide-preact";
import type { ComponentType } from "preact";
import { CORNERS, modeOf } from "../document/channels";
import type { Value, XY } from "../protocol";
import { useSession } from "../session";
import { tidyPosition } from "../stage/Markers";
import { Button, Select } from "../ui/controls";
import {
  KeyToggle,
  NumberRow,
  NumberValue,
  type ParameterProps,
  setTo,
  TrackValues,
} from "./Parameter";

const POINT = "point:";

/** The props of one item of a list value. */
const item = (props: ParameterProps, index: number, name: string): ParameterProps => ({
  field: props.field,
  name,
  label: `${props.label} ${name}`,
  path: [...props.path, index],
  value: (props.value as Value[])[index] ?? null,
});

const Name = ({ name, label }: ParameterProps) => (
  <>
    <span />
    <span title={label}>{name}</span>
  </>
);

const ReadOnly = (props: ParameterProps) => (
  <div class="vl-field">
    <Name {...props} />
    <output class="vl-wide" title="Change this in Python">
      {modeOf(props.value) === "array" ? "per frame" : JSON.stringify(props.value)}
    </output>
  </div>
);

const Size = (props: ParameterProps) => (
  <div class="vl-field">
    <Name {...props} />
    <NumberValue {...props} />
  </div>
);

function Flag(props: ParameterProps) {
  const { editor } = useSession();
  const { label, path, value } = props;
  if (typeof value !== "boolean") return <ReadOnly {...props} />;
  return (
    <div class="vl-field">
      <Name {...props} />
      <input
        type="checkbox"
        aria-label={label}
        checked={value}
        onChange={() => editor.commit(`Change ${label}`, setTo(path, !value))}
      />
    </div>
  );
}

function Position(props: ParameterProps) {
  const session = useSession();
  const { editor } = session;
  const { field, label, path, value } = props;
  const kind = Array.isArray(value) ? "fixed" : modeOf(value);
  const mode = value === null ? "middle" : typeof value === "string" ? POINT + value : kind;
  const options: [string, string][] = [
    ["middle", "middle"],
    ["fixed", "x and y"],
    ["track", "keyed path"],
    ["array", "per frame"],
    ["other", "from Python"],
    ...editor.doc.value.points.map(({ name }): [string, string] => [
      POINT + name,
      `follow ${name}`,
    ]),
  ];
  const offered = ([option]: [string, string]) =>
    option === mode ||
    (option === "middle" ? field.optional : !["array", "other"].includes(option));
  const switchTo = (to: string) => {
    const now = tidyPosition((session.valueAt(path) as XY | undefined) ?? [0, 0]);
    if (to !== "track") {
      const plain = to === "fixed" ? now : to === "middle" ? null : to.slice(POINT.length);
      return editor.commit(`Change ${label}`, setTo(path, plain));
    }
    const frame = session.hold();
    editor.commit(`Key ${label}`, [
      mode === "array" ? { op: "simplify", path } : { op: "key_here", path, frame },
    ]);
    session.selection.focus(path);
  };
  const axis = { ...props, field: { ...field, unit: "x" } };
  return (
    <>
      <div class="vl-field">
        {mode === "track" ? <KeyToggle {...props} /> : <span />}
        <span title={label}>{props.name}</span>
        <span class="vl-wide">
          <Select
            label={`${label} mode`}
            value={mode}
            options={options.filter(offered)}
            onChange={switchTo}
          />
        </span>
        {mode === "track" && <TrackValues {...props} />}
      </div>
      {mode === "fixed" &&
        ["x", "y"].map((name, index) => <NumberRow key={name} {...item(axis, index, name)} />)}
    </>
  );
}

function Corners(props: ParameterProps) {
  if (!Array.isArray(props.value)) return <ReadOnly {...props} />;
  return (
    <>
      {CORNERS.map((name, index) => (
        <Position key={name} {...item(props, index, name)} />
      ))}
    </>
  );
}

function Matrix(props: ParameterProps) {
  if (!Array.isArray(props.value)) return <ReadOnly {...props} />;
  const cells = props.value.flatMap((_, row) =>
    [0, 1, 2].map((column) => {
      const cell = item(item(props, row, `${row}`), column, `${column}`);
      const shift = column === 2 && row < 2;
      return {
        ...cell,
        name: `[${row}, ${column}]`,
        field: { ...cell.field, unit: shift ? "x" : null },
      };
    }),
  );
  return (
    <>
      {cells.map((cell) => (
        <NumberRow key={cell.name} {...cell} />
      ))}
    </>
  );
}

function Pairs(props: ParameterProps) {
  const { editor } = useSession();
  const { label, path } = props;
  const pairs = props.value as string[][];
  const set = (to: string[][]) => editor.commit(`Change ${label}`, setTo(path, to));
  const free = editor.doc.value.points
    .map(({ name }) => name)
    .filter((name) => !pairs.flat().includes(name));
  return (
    <>
      <div class="vl-field">
        <Name {...props} />
        <span class="vl-wide">
          <Button
            label="Add pair"
            tip="Two points that trade names"
            disabled={free.length < 2}
            onClick={() => set([...pairs, free.slice(0, 2)])}
          />
        </span>
      </div>
      {pairs.map((pair, row) => (
        <div class="vl-line" key={pair.join()}>
          {pair.map((name, side) => (
            <Select
              key={name}
              label={`${label} ${row + 1} ${side ? "second" : "first"}`}
              value={name}
              options={[name, ...free].map((each) => [each, each])}
              onChange={(to) => set(pairs.with(row, pair.with(side, to)))}
            />
          ))}
          <Button label="Remove pair" icon={X} onClick={() => set(pairs.toSpliced(row, 1))} />
        </div>
      ))}
    </>
  );
}

function Choice(props: ParameterProps) {
  const { editor } = useSession();
  const { field, label, path, value } = props;
  return (
    <div class="vl-field">
      <Name {...props} />
      <span class="vl-wide">
        <Select
          label={label}
          value={String(value)}
          options={(field.choices ?? []).map((choice) => [choice, choice])}
          onChange={(choice) => editor.commit(`Change ${label}`, setTo(path, choice))}
        />
      </span>
    </div>
  );
}

/** Some of the points. An optional field that names none takes them all. */
function Names(props: ParameterProps) {
  const { editor } = useSession();
  const { label, path, value } = props;
  const all = editor.doc.value.points.map(({ name }) => name);
  const chosen = (value as string[] | null) ?? all;
  const toggle = (name: string) => {
    const to = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
    editor.commit(`Change ${label}`, setTo(path, to));
  };
  return (
    <div class="vl-field">
      <Name {...props} />
      <span class="vl-wide vl-names">
        {all.map((name) => (
          <Button
            key={name}
            label={name}
            pressed={chosen.includes(name)}
            onClick={() => toggle(name)}
          />
        ))}
      </span>
    </div>
  );
}

const CONTROLS: Record<string, ComponentType<ParameterProps>> = {
  number: NumberRow,
  size: Size,
  flag: Flag,
  position: Position,
  corners: Corners,
  matrix: Matrix,
  pairs: Pairs,
  choice: Choice,
  names: Names,
};

export function FieldRow(props: ParameterProps) {
  const Control = CONTROLS[props.field.kind] ?? ReadOnly;
  return <Control {...props} />;
}
