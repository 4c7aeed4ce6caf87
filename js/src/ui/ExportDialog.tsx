import { useSignal, useSignalEffect } from "@preact/signals";
import { Check, Copy, Download, Film } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import type { SaveStatus } from "../protocol";
import { useSession } from "../session";
import { PATIENT_MS } from "../stream/link";
import { Button, Dialog } from "./controls";
import { useView } from "./view";

const POLL_MS = 200;
const LONGEST_SHOWN = 20_000;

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
  const { link } = useSession();
  const path = useSignal("result.mp4");
  const job = useSignal<SaveStatus>({ status: "idle", done: 0, total: 0, message: "" });
  const ask = async (kind: string, body = {}) => {
    job.value = await link
      .ask<SaveStatus>(kind, body, PATIENT_MS)
      .catch(({ message }): SaveStatus => ({ status: "failed", done: 0, total: 0, message }));
  };
  useSignalEffect(() => {
    if (job.value.status !== "saving") return;
    const timer = setTimeout(() => ask("save_status"), POLL_MS);
    return () => clearTimeout(timer);
  });
  // A save goes on while this dialog is closed.
  useEffect(() => void ask("save_status"), []);

  const { status, done, total, message } = job.value;
  const save = (overwrite: boolean) => ask("save", { path: path.value, overwrite });
  return (
    <>
      <div class="vl-line">
        {status === "saving" ? (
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
  const { link, editor } = useSession();
  const code = useSignal("");
  const copied = useSignal(false);
  const problem = useSignal("");
  const listing = useRef<HTMLPreElement>(null);
  const fail = (error: Error) => {
    problem.value = error.message;
  };
  const fetchFile = (what: string) =>
    link.ask("export", { what }, PATIENT_MS).then(({ buffers }) => new Blob(buffers));
  const save = (what: string, name: string) =>
    fetchFile(what).then((blob) => download(name, [blob]), fail);

  useSignalEffect(() => {
    // The code must hold the edits that are still on their way.
    code.value = "";
    copied.value = false;
    if (editor.outbox.edits.value.length || !editor.state.value) return;
    let current = true;
    fetchFile("code")
      .then((blob) => blob.text())
      .then((text) => {
        if (current) code.value = text;
      }, fail);
    return () => {
      current = false;
    };
  });

  const text = code.value;
  const cut = text.length > LONGEST_SHOWN ? "\n… (Copy and Script give all of it)" : "";
  return (
    <Dialog title="Export" onClose={useView().close}>
      <pre class="vl-code" tabIndex={-1} ref={listing} aria-busy={!text}>
        {text.slice(0, LONGEST_SHOWN) + cut}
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
        <span class="vl-spacer" />
        {(
          [
            ["Script", "code", "result.py"],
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
            onClick={() => save(what, name)}
          />
        ))}
      </div>
      {problem.value && <p role="alert">{problem.value}</p>}
      <SaveVideo />
    </Dialog>
  );
}
