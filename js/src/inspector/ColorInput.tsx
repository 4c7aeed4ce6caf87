import type { Op } from "../protocol";
import { useSession } from "../session";

interface Props {
  label: string;
  value: string;
  ops(color: string): Op[];
}

/** Shown live while the picker is open, and kept as one edit when it closes. */
export function ColorInput({ label, value, ops }: Props) {
  const { editor } = useSession();
  return (
    <input
      type="color"
      aria-label={label}
      title={label}
      value={value}
      onInput={(event) => editor.preview(ops(event.currentTarget.value))}
      onChange={(event) => editor.commit(`Change ${label}`, ops(event.currentTarget.value))}
      onBlur={() => editor.preview(null)}
    />
  );
}
