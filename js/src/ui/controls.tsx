import { useSignal } from "@preact/signals";
import { type LucideIcon, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface ButtonProps {
  label: string;
  icon?: LucideIcon;
  /** Shown in the tooltip. */
  shortcut?: string;
  tip?: string;
  /** Shows the label beside the icon. */
  labelled?: boolean;
  primary?: boolean;
  pressed?: boolean;
  disabled?: boolean;
  onClick(): void;
}

export function Button({ label, icon: Icon, shortcut, tip = label, ...rest }: ButtonProps) {
  const labelled = rest.labelled || !Icon;
  return (
    <button
      type="button"
      class={`vl-button ${labelled ? "vl-labelled" : ""} ${rest.primary ? "vl-primary" : ""}`}
      aria-label={label}
      aria-pressed={rest.pressed}
      title={shortcut ? `${tip} (${shortcut})` : tip}
      disabled={rest.disabled}
      onClick={rest.onClick}
    >
      {Icon && <Icon size={15} aria-hidden="true" />}
      {labelled && <span>{label}</span>}
    </button>
  );
}

interface SelectProps {
  label: string;
  value: string;
  /** Value and text. */
  options: (readonly [string, string])[];
  onChange(value: string): void;
}

export function Select({ label, value, options, onChange }: SelectProps) {
  const choose = (select: HTMLSelectElement) => {
    const chosen = select.value;
    // The document decides what is shown, also when the kernel refuses the choice.
    select.value = value;
    onChange(chosen);
  };
  return (
    <select
      aria-label={label}
      title={label}
      value={value}
      onChange={(e) => choose(e.currentTarget)}
    >
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

interface TextFieldProps {
  label: string;
  value: string;
  class?: string;
  placeholder?: string;
  tip?: string;
  onEnter(text: string): void;
  onFocus?(): void;
  onPointerDown?(event: PointerEvent, input: HTMLInputElement): void;
  onArrow?(direction: 1 | -1, event: KeyboardEvent): void;
}

/** Enter or leaving the field keeps what was typed; Esc drops it. */
export function TextField({ label, value, ...props }: TextFieldProps) {
  const typed = useSignal<string | null>(null);
  const keep = () => {
    const text = typed.value;
    typed.value = null;
    if (text !== null && text !== value) props.onEnter(text);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.isComposing) return;
    if (event.key === "Escape") typed.value = null;
    if (event.key === "Enter" || event.key === "Escape") {
      keep();
      (event.currentTarget as Element).closest<HTMLElement>(".vl-dialog, .vidlab")?.focus({
        preventScroll: true,
      });
    } else if (props.onArrow && ["ArrowUp", "ArrowDown"].includes(event.key)) {
      event.preventDefault();
      typed.value = null;
      props.onArrow(event.key === "ArrowUp" ? 1 : -1, event);
    }
  };
  return (
    <input
      type="text"
      class={props.class}
      aria-label={label}
      title={props.tip}
      placeholder={props.placeholder}
      autocomplete="off"
      spellcheck={false}
      value={typed.value ?? value}
      onInput={(event) => {
        typed.value = event.currentTarget.value;
      }}
      onFocus={props.onFocus}
      onBlur={keep}
      onKeyDown={onKeyDown}
      onPointerDown={(event) => props.onPointerDown?.(event, event.currentTarget)}
    />
  );
}

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** Covers the lab, and not the notebook around it. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const root = ref.current?.closest<HTMLElement>(".vidlab");
    (ref.current?.querySelector<HTMLElement>("[type=search]") ?? ref.current)?.focus();
    return () => root?.focus({ preventScroll: true });
  }, []);
  return (
    <div class="vl-backdrop" onPointerDown={(e) => e.target === e.currentTarget && onClose()}>
      <div
        class="vl-dialog"
        role="dialog"
        aria-label={title}
        tabIndex={-1}
        ref={ref}
        onKeyDown={(event) => event.key === "Escape" && onClose()}
      >
        <header>
          <strong>{title}</strong>
          <Button label="Close" shortcut="Esc" icon={X} onClick={onClose} />
        </header>
        {children}
      </div>
    </div>
  );
}
