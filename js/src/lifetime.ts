/** Calls each of `cleanups` when the lifetime ends. */
export function onAbort(lifetime: AbortSignal, ...cleanups: (() => void)[]) {
  for (const cleanup of cleanups) lifetime.addEventListener("abort", () => cleanup());
}
