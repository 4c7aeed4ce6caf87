// The controls of fields that hold points' names.
import { X } from "lucide-preact";
import type { Value } from "../protocol";
import { useSession } from "../session";
import { Button, Select } from "../ui/controls";
import { Name, NumberValue, type ParameterProps, setTo } from "./Parameter";
import { Position } from "./Position";

export function Pairs(props: ParameterProps) {
  const { editor } = useSession();
  const { label, path } = props;
  const pairs = props.value as string[][];
  const set = (to: string[][]) => editor.commit(`Change ${label}`, setTo(path, to));
  const free = editor.landmarks.value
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

/** Some of the points. An optional field that names none takes them all. */
export function Names(props: ParameterProps) {
  const { editor } = useSession();
  const { label, path, value } = props;
  const points = editor.points.value;
  const chosen = (value as string[] | null) ?? points.map(({ name }) => name);
  const features = points.filter(({ feature }) => feature).map(({ name }) => name);
  const groups = editor.landmarks.value.map(({ name }): [string, string[]] => [name, [name]]);
  if (features.length) groups.push([`${features.length} features`, features]);
  const isChosen = (names: string[]) => names.some((name) => chosen.includes(name));
  const toggle = (names: string[]) => {
    const others = chosen.filter((name) => !names.includes(name));
    if (isChosen(names) && !others.length) editor.problem.value = `${label} needs a point.`;
    else {
      const to = isChosen(names) ? others : [...others, ...names];
      editor.commit(`Change ${label}`, setTo(path, to));
    }
  };
  return (
    <div class="vl-field">
      <Name {...props} />
      <span class="vl-wide vl-names">
        {groups.map(([text, names]) => (
          <Button key={text} label={text} pressed={isChosen(names)} onClick={() => toggle(names)} />
        ))}
      </span>
    </div>
  );
}

const targetsOf = (value: Value) => (value as { by_name?: Record<string, Value> }).by_name;

/** New targets start where their points are on this frame. */
function useAddTargets({ label, path }: ParameterProps) {
  const session = useSession();
  return (names: string[]) =>
    session.editor.commit(`Change ${label}`, [
      { op: "add_targets", path, names, frame: session.hold() },
    ]);
}

/** A position for each of some points. */
export function Targets(props: ParameterProps) {
  const { editor } = useSession();
  const add = useAddTargets(props);
  const targets = Object.entries(targetsOf(props.value) ?? {});
  const path = [...props.path, "by_name"];
  const free = editor.landmarks.value.filter(({ name }) => targets.every(([at]) => at !== name));
  const remove = (name: string) => {
    const others = Object.fromEntries(targets.filter(([each]) => each !== name));
    editor.commit(`Change ${props.label}`, setTo(path, others));
  };
  return (
    <>
      {targets.map(([name, value]) => (
        <Position
          key={name}
          field={props.field}
          name={name}
          label={`${props.label} ${name}`}
          path={[...path, name]}
          value={value}
        >
          <Button label={`Remove the target of ${name}`} icon={X} onClick={() => remove(name)} />
        </Position>
      ))}
      {free.length > 0 && (
        <div class="vl-line">
          <Select
            label={`Add to ${props.label}`}
            value=""
            options={[["", "add a point…"], ...free.map(({ name }) => [name, name] as const)]}
            onChange={(name) => add([name])}
          />
        </div>
      )}
      {!targets.length && !free.length && <p class="vl-none">Click the picture to add a point.</p>}
    </>
  );
}

/** A frame's number, or Targets. */
export function Reference(props: ParameterProps) {
  const session = useSession();
  const { editor } = session;
  const add = useAddTargets(props);
  const { label, path, value } = props;
  const given = targetsOf(value) !== undefined;
  const switchTo = (to: string) => {
    if (to === "frame") editor.commit(`Change ${label}`, setTo(path, session.hold()));
    else add(editor.landmarks.value.map(({ name }) => name));
  };
  const modes = given || editor.landmarks.value.length ? ["frame", "positions"] : ["frame"];
  const frames = { ...props.field, kind: "size", low: 0, high: session.player.last.value };
  return (
    <>
      <div class="vl-field">
        <Name {...props} />
        {given ? <span /> : <NumberValue {...props} field={frames} />}
        <Select
          label={`${label} mode`}
          value={given ? "positions" : "frame"}
          options={modes.map((mode) => [mode, mode])}
          onChange={switchTo}
        />
      </div>
      {given && <Targets {...props} />}
    </>
  );
}
