// The recipe's steps. Nothing here knows a step by name: each is drawn from its description.
import { useComputed } from "@preact/signals";
import { Dices, Eye, EyeOff, GripVertical, LayoutGrid, Plus, Trash2 } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { reroll } from "../actions";
import { clamp } from "../numbers";
import type { Op, Step } from "../protocol";
import { useSession } from "../session";
import { Button, Select } from "../ui/controls";
import { editDrag } from "../ui/drag";
import { NumberField } from "../ui/NumberField";
import { useView } from "../ui/view";
import { ColorInput } from "./ColorInput";
import { FieldRow } from "./Fields";

function Grip({ step, index }: { step: Step; index: number }) {
  const { editor } = useSession();
  const moveTo = (to: number): Op[] =>
    to === index ? [] : [{ op: "move", path: ["steps", step.id], to }];
  const onPointerDown = (press: PointerEvent) => {
    if (press.button !== 0) return;
    const cards = (press.currentTarget as Element).closest("ol")?.children ?? [];
    const others = [...cards].toSpliced(index, 1).map((card) => card.getBoundingClientRect());
    editDrag(press, editor, {
      label: "Reorder steps",
      ops: (_, { clientY }) =>
        moveTo(others.filter((box) => box.top + box.height / 2 < clientY).length),
    });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    event.stopPropagation();
    const last = editor.doc.value.steps.length - 1;
    editor.commit("Reorder steps", moveTo(clamp(index + direction, 0, last)));
    // Moving an element in the page takes its focus away.
    const grip = event.currentTarget as HTMLElement;
    requestAnimationFrame(() => grip.focus());
  };
  return (
    <button
      type="button"
      class="vl-button vl-grip"
      aria-label={`Reorder ${step.step}`}
      title="Drag to reorder (↑ ↓)"
      onPointerDown={onPointerDown}
      onKeyDown={onKeyDown}
    >
      <GripVertical size={14} aria-hidden="true" />
    </button>
  );
}

/** Not scrollIntoView, which would scroll the notebook too. */
function reveal(card: HTMLElement | null) {
  const box = card?.closest(".vl-inspector > div");
  if (!card || !box) return;
  const [inner, outer] = [card.getBoundingClientRect(), box.getBoundingClientRect()];
  box.scrollTop += Math.min(
    inner.top - outer.top,
    Math.max(0, Math.ceil(inner.bottom - outer.bottom)),
  );
}

function StepCard({ step, index }: { step: Step; index: number }) {
  const { editor, selection, catalog } = useSession();
  const type = catalog.value.find(({ name }) => name === step.step);
  const path = ["steps", step.id];
  const selected = useComputed(() => selection.step.value?.id).value === step.id;
  const select = () => selection.selectStep(step.id);
  const card = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (selection.stepId.peek() === step.id) reveal(card.current);
  }, [selection, step.id]);
  return (
    <li
      ref={card}
      class={`vl-card ${selected ? "vl-selected" : ""} ${step.bypass ? "vl-bypassed" : ""}`}
      aria-label={step.step}
      onPointerDownCapture={select}
    >
      <header>
        <Grip step={step} index={index} />
        <button
          type="button"
          class="vl-title"
          title={type?.summary}
          aria-pressed={selected}
          onClick={select}
        >
          {step.step}
        </button>
        <Button
          label={`Bypass ${step.step}`}
          icon={step.bypass ? EyeOff : Eye}
          pressed={step.bypass}
          onClick={() =>
            editor.commit("Bypass step", [
              { op: "set", path: [...path, "bypass"], value: !step.bypass },
            ])
          }
        />
        <Button
          label={`Remove ${step.step}`}
          icon={Trash2}
          onClick={() => editor.commit("Remove step", [{ op: "remove", path }])}
        />
      </header>
      {type?.fields.map((field) => (
        <FieldRow
          key={field.name}
          field={field}
          name={field.name}
          label={`${step.step} ${field.name}`}
          path={[...path, field.name]}
          value={step[field.name] ?? null}
        />
      ))}
    </li>
  );
}

const hex = (levels: number[]) =>
  `#${levels.map((level) => level.toString(16).padStart(2, "0")).join("")}`;

function levelsOf(color: string): number | number[] {
  const [red = 0, ...rest] = [1, 3, 5].map((at) => Number.parseInt(color.slice(at, at + 2), 16));
  return rest.every((level) => level === red) ? red : [red, ...rest];
}

function Sampling() {
  const { editor } = useSession();
  const fill = useComputed(() => editor.doc.value.fill).value;
  const interpolation = useComputed(() => editor.doc.value.interpolation).value;
  const set = (name: string, value: unknown): Op[] => [{ op: "set", path: [name], value }];
  return (
    <div class="vl-sampling">
      <span>Fill</span>
      {typeof fill !== "string" && (
        <ColorInput
          label="Fill colour"
          value={hex(Array.isArray(fill) ? fill : [fill, fill, fill])}
          ops={(color) => set("fill", levelsOf(color))}
        />
      )}
      <Select
        label="Fill"
        value={typeof fill === "string" ? fill : "colour"}
        options={["colour", "edge", "reflect"].map((mode) => [mode, mode])}
        onChange={(mode) => editor.commit("Change fill", set("fill", mode === "colour" ? 0 : mode))}
      />
      <Select
        label="Sampling"
        value={interpolation}
        options={["linear", "nearest"].map((mode) => [mode, mode])}
        onChange={(mode) => editor.commit("Change sampling", set("interpolation", mode))}
      />
    </div>
  );
}

function Seed() {
  const session = useSession();
  const { editor, draws } = session;
  if (!editor.state.value?.random) return null;
  return (
    <div class="vl-line vl-actions">
      <span class="vl-none">Seed</span>
      <NumberField
        label="Seed"
        value={editor.doc.value.seed}
        limits={{ low: 0 }}
        whole
        begin={() => (value) => [{ op: "set", path: ["seed"], value }]}
      />
      <Button
        label="Reroll"
        tip="Draw the random values again"
        icon={Dices}
        labelled
        onClick={() => reroll(session)}
      />
      <Button
        label="Draws"
        tip="Show several draws; click one to keep it"
        icon={LayoutGrid}
        labelled
        pressed={draws.value}
        onClick={() => session.redraw(draws, !draws.value)}
      />
    </div>
  );
}

export function Steps() {
  const { steps } = useSession().editor.doc.value;
  const view = useView();
  return (
    <section aria-label="Steps">
      <header class="vl-heading">
        <strong>Steps</strong>
        <Button label="Add step" icon={Plus} labelled onClick={() => view.open("steps")} />
      </header>
      <Seed />
      <ol>
        {steps.map((step, index) => (
          <StepCard key={step.id} step={step} index={index} />
        ))}
      </ol>
      {steps.length ? (
        <Sampling />
      ) : (
        <p class="vl-none">Steps change the picture, from top to bottom.</p>
      )}
    </section>
  );
}
