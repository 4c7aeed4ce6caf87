// A control for each kind of field. A kind that is not listed here is shown, and edited in Python.
import type { ComponentType } from "preact";
import { CORNERS, modeOf } from "../document/channels";
import { useSession } from "../session";
import { Select } from "../ui/controls";
import { NumberField } from "../ui/NumberField";
import { Names, Pairs, Reference, Targets } from "./NameFields";
import { item, Name, NumberRow, NumberValue, type ParameterProps, setTo } from "./Parameter";
import { Position } from "./Position";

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
  const { field, label, path, value } = props;
  const set = (to: unknown) => editor.commit(`Change ${label}`, setTo(path, to));
  const fixed = typeof value === "boolean";
  return (
    <div class="vl-field">
      <Name {...props} />
      {fixed ? (
        <input type="checkbox" aria-label={label} checked={value} onChange={() => set(!value)} />
      ) : (
        <NumberField
          label={`${label} chance`}
          value={(value as { chance: number }).chance}
          limits={{ low: 0, high: 1 }}
          begin={() => (chance) => setTo(path, { chance })}
        />
      )}
      {field.chance && (
        <Select
          label={`${label} mode`}
          value={fixed ? "constant" : "chance"}
          options={["constant", "chance"].map((mode) => [mode, mode])}
          onChange={(mode) => set(mode === "chance" ? { chance: 0.5 } : true)}
        />
      )}
    </div>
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
  targets: Targets,
  reference: Reference,
};

export function FieldRow(props: ParameterProps) {
  const Control = CONTROLS[props.field.kind] ?? ReadOnly;
  return <Control {...props} />;
}
