import { useSignal } from "@preact/signals";
import { clamp, randomId } from "../numbers";
import { useSession } from "../session";
import { Dialog } from "../ui/controls";
import { useView } from "../ui/view";
import { search } from "./search";

export function StepMenu() {
  const { catalog, presets, editor, selection } = useSession();
  const view = useView();
  const query = useSignal("");
  const cursor = useSignal(0);
  const found = [catalog, presets].flatMap((entries) => search(entries.value, query.value));
  const add = (name: string) => {
    const id = randomId();
    const op = presets.value.some((preset) => preset.name === name) ? "add_preset" : "add_step";
    editor.commit(`Add ${name}`, [{ op, id, name }]);
    selection.focus(["steps", id]);
    view.close();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const chosen = found[cursor.value];
    if (direction) cursor.value = clamp(cursor.value + direction, 0, found.length - 1);
    else if (event.key === "Enter" && chosen) add(chosen.name);
    else return;
    event.preventDefault();
  };
  return (
    <Dialog title="Add a step" onClose={view.close}>
      <input
        type="search"
        aria-label="Search steps"
        placeholder="Search: turn, blur, crop…"
        onKeyDown={onKeyDown}
        onInput={(event) => {
          query.value = event.currentTarget.value;
          cursor.value = 0;
        }}
      />
      <div class="vl-menu">
        {found.map(({ name, summary }, index) => (
          <button
            key={name}
            type="button"
            aria-current={index === cursor.value}
            onClick={() => add(name)}
          >
            <b>{name}</b> <span>{summary}</span>
          </button>
        ))}
        {!found.length && <p class="vl-none">No step matches.</p>}
      </div>
    </Dialog>
  );
}
