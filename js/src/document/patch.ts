// Shows edits before the kernel confirms them. vidlab/lab/patch.py applies the same five patches.
import type { Doc, Key, Op, Path } from "../protocol";

function slot(node: unknown, segment: string | number): string | number {
  return Array.isArray(node) && typeof segment === "string"
    ? node.findIndex((item) => item?.id === segment)
    : segment;
}

const child = (node: unknown, segment: string | number): unknown =>
  (node as Record<string | number, unknown> | null | undefined)?.[slot(node, segment)];

export const read = (root: unknown, path: Path): unknown => path.reduce(child, root);

function update(node: unknown, path: Path, change: (old: never) => unknown): unknown {
  const [segment, ...rest] = path;
  if (segment === undefined) return change(node as never);
  const old = child(node, segment);
  // The target has gone; the kernel will say so when it refuses the edit.
  if (old === undefined) return node;
  const copy = Array.isArray(node) ? [...node] : { ...(node as object) };
  return Object.assign(copy, { [slot(node, segment)]: update(old, rest, change) });
}

function applied(doc: unknown, op: Op): unknown {
  switch (op.op) {
    case "set":
      return update(doc, op.path, () => op.value);
    case "append":
      return update(doc, op.path, (list: unknown[]) => [...list, op.value]);
    case "remove":
    case "move":
      return update(doc, op.path.slice(0, -1), (list: unknown[]) => {
        const item = read(list, op.path.slice(-1));
        const others = list.filter((other) => other !== item);
        return op.op === "move" && item ? others.toSpliced(op.to, 0, item) : others;
      });
    case "keys": {
      const gone = new Set([...op.drop, ...op.put.map((key) => key.frame)]);
      return update(doc, op.path, (keys: Key[]) =>
        [...keys.filter((key) => !gone.has(key.frame)), ...op.put].sort(
          (a, b) => a.frame - b.frame,
        ),
      );
    }
    default:
      return doc;
  }
}

export const patched = (doc: Doc, ops: Op[]) => ops.reduce(applied, doc) as Doc;
