// A position: fixed, a keyed path, or a point to follow.
import type { ComponentChildren } from "preact";
import { modeOf } from "../document/channels";
import { tidyPosition } from "../numbers";
import type { XY } from "../protocol";
import { useSession } from "../session";
import { Select } from "../ui/controls";
import { item, KeyToggle, NumberRow, type ParameterProps, setTo, TrackValues } from "./Parameter";

const POINT = "point:";

export function Position({
  children,
  ...props
}: ParameterProps & { children?: ComponentChildren }) {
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
    ...editor.points.value
      .filter(({ name, feature }) => !feature || name === value)
      .map(({ name }): [string, string] => [POINT + name, `follow ${name}`]),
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
        <span class="vl-wide vl-line">
          <Select
            label={`${label} mode`}
            value={mode}
            options={options.filter(offered)}
            onChange={switchTo}
          />
          {children}
        </span>
        {mode === "track" && <TrackValues {...props} />}
      </div>
      {mode === "fixed" &&
        ["x", "y"].map((name, index) => <NumberRow key={name} {...item(axis, index, name)} />)}
    </>
  );
}
