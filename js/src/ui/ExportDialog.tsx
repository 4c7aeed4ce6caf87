import { useComputed, useSignal, useSignalEffect } from "@preact/signals";
import { Check, Copy, Download, Film, SquarePlus } from "lucide-preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { JobStatus } from "../protocol";
import { useSession } from "../session";
import { PATIENT_MS } from "../stream/link";
import { addCell } from "./cells";
import { Button, Dialog, Select } from "./controls";
import { useView } from "./view";

const POLL_MS = 200;
const LONGEST_SHOWN = 20_000;
const LONGEST_LINE = 200;
const WIDTHS = [1920, 1280, 960, 640, 480, 320];

/** Packed arrays take one line, which can be megabytes long. */
function abridged(code: string) {
  const shown = code
    .split("\n")
    .map((line) => (line.length > LONGEST_LINE ? `${line.slice(0, 60)}…` : line))
    .join("\n")
    .slice(0, LONGEST_SHOWN);
  return shown === code ? code : `${shown}\n… (Copy and Script give all of it)`;
}

function download(name: string, parts: BlobPart[]) {
  const href = URL.createObjectURL(new Blob(parts));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function copy(text: string, near: HTMLElement | null) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A remote Jupyter on plain http has no clipboard API.
  const scratch = Object.assign(document.createElement("textarea"), { value: text });
  near?.append(scratch);
  scratch.select();
  document.execCommand("copy");
  scratch.remove();
  near?.focus();
}

function SaveVideo() {
  const { link, presenter } = useSession();
  const full = useComputed(() => presenter.shown.value?.picture.sizes[0]?.[0] ?? 0).value;
  const width = useSignal("");
  const path = useSignal("result.mp4");
  const job = useSignal<JobStatus>({ status: "idle", done: 0, total: 0, message: "" });
  const ask = async (kind: string, body = {}) => {
    job.value = await link
      .ask<JobStatus>(kind, body, PATIENT_MS)
      .catch(({ message }): JobStatus => ({ status: "failed", done: 0, total: 0, message }));
  };
  useSignalEffect(() => {
    if (job.value.status !== "running") return;
    const timer = setTimeout(() => ask("save_status"), POLL_MS);
    return () => clearTimeout(timer);
  });
  // A save goes on while this dialog is closed.
  useEffect(() => void ask("save_status"), []);

  const { status, done, total, message } = job.value;
  const save = (overwrite: boolean) =>
    ask("save", { path: path.value, overwrite, width: Number(width.value) || null });
  return (
    <>
      <div class="vl-line">
        {status === "running" ? (
          <>
            <progress aria-label="Saving the video" value={done} max={total} />
            <span>
              {done} / {total}
            </span>
            <Button label="Cancel" onClick={() => ask("save_cancel")} />
          </>
        ) : (
          <>
            <input
              type="text"
              aria-label="Video file"
              title="A path on the kernel's machine. The extension picks the format."
              value={path.value}
              onInput={(event) => {
                path.value = event.currentTarget.value;
                job.value = { ...job.value, status: "idle", message: "" };
              }}
            />
            <Select
              label="Video width"
              value={width.value}
              options={[
                ["", "Full size"],
                ...WIDTHS.filter((each) => each < full).map(
                  (each) => [`${each}`, `${each} px wide`] as const,
                ),
              ]}
              onChange={(chosen) => {
                width.value = chosen;
              }}
            />
            {status === "exists" && <Button label="Replace" onClick={() => save(true)} />}
            <Button label="Save video" icon={Film} labelled onClick={() => save(false)} />
          </>
        )}
      </div>
      {message && <p role={status === "failed" ? "alert" : "status"}>{message}</p>}
    </>
  );
}

export function ExportDialog() {
  const { link, editor, targets, notebook } = useSession();
  const view = useView();
  const target = useSignal("vidlab");
  const bake = useSignal(false);
  const code = useSignal("");
  const copied = useSignal(false);
  const problem = useSignal("");
  const listing = useRef<HTMLPreElement>(null);
  const fail = (error: Error) => {
    problem.value = error.message;
  };
  const fetchFiles = (what: string) =>
    link.ask<{ names: string[] }>(
      "export",
      { what, target: target.value, bake: bake.value },
      PATIENT_MS,
    );
  const save = (what: string) =>
    fetchFiles(what).then(({ names, buffers }) => {
      for (const [index, name] of names.entries()) download(name, buffers.slice(index, index + 1));
    }, fail);

  useSignalEffect(() => {
    // The code must hold the edits that are still on their way.
    code.value = "";
    copied.value = false;
    problem.value = "";
    if (editor.outbox.edits.value.length || !editor.state.value) return;
    let current = true;
    fetchFiles("code").then(
      ({ buffers }) => {
        if (current) code.value = new TextDecoder().decode(buffers[0]);
      },
      (error) => current && fail(error),
    );
    return () => {
      current = false;
    };
  });

  const text = code.value;
  return (
    <Dialog title="Export" onClose={view.close}>
      <div class="vl-line">
        <Select
          label="Code target"
          value={target.value}
          options={targets.value.map((name) => [name, `Code for ${name}`])}
          onChange={(name) => {
            target.value = name;
          }}
        />
        <label class="vl-line">
          <input
            type="checkbox"
            aria-label="Bake"
            checked={bake.value}
            onChange={() => {
              bake.value = !bake.value;
            }}
          />
          Bake: freeze this clip's random and point-driven values
        </label>
      </div>
      <pre class="vl-code" tabIndex={-1} ref={listing} aria-busy={!text && !problem.value}>
        {useMemo(() => abridged(text), [text])}
      </pre>
      <div class="vl-line">
        <Button
          label={copied.value ? "Copied" : "Copy code"}
          icon={copied.value ? Check : Copy}
          labelled
          primary
          disabled={!text}
          onClick={() =>
            copy(text, listing.current).then(() => {
              copied.value = true;
            }, fail)
          }
        />
        {notebook && (
          <Button
            label="New cell"
            tip="Put the code into a new cell below"
            icon={SquarePlus}
            labelled
            disabled={!text}
            onClick={() => {
              addCell(notebook, listing.current, text);
              view.close();
            }}
          />
        )}
        <span class="vl-spacer" />
        {(
          [
            ["Script", "script", "result.py, and result-<digest>.npz if it has long arrays"],
            ["Recipe", "recipe", "recipe.json"],
            ["Points", "points", "points.csv"],
          ] as const
        ).map(([label, what, name]) => (
          <Button
            key={what}
            label={label}
            tip={`Download ${name}`}
            icon={Download}
            labelled
            disabled={editor.outbox.edits.value.length > 0}
            onClick={() => save(what)}
          />
        ))}
      </div>
      {problem.value && <p role="alert">{problem.value}</p>}
      <SaveVideo />
    </Dialog>
  );
}
