// What the user is working on. Each choice falls back to a sensible one when its subject goes.
import { batch, computed, type ReadonlySignal, signal } from "@preact/signals";
import { type Channel, pathId, pointPath } from "./document/channels";
import { type KeySelection, selectedKeys, selectionOf } from "./document/keys";
import type { Doc, Key, Path, StepType } from "./protocol";

export class Selection {
  /** The step that the user chose or added, which may still be on its way. */
  readonly stepId = signal<string | null>(null);
  private readonly channelId = signal<string | null>(null);
  readonly frames = signal<KeySelection>(new Map());
  /** The point that Delete acts on. Only ever chosen by the user. */
  readonly pointId = signal<string | null>(null);
  copied: [Channel, Key[]][] = [];

  /** The channel in the graph. */
  readonly channel = computed(() => {
    const channels = this.channels.value;
    return channels.find(({ id }) => id === this.channelId.value) ?? channels[0];
  });
  readonly keys = computed(() => selectedKeys(this.channels.value, this.frames.value));
  readonly point = computed(() =>
    this.doc.value.points.find(({ id }) => id === this.pointId.value),
  );
  /** The point to mend. Its row stays highlighted while the user works on a step. */
  readonly highlighted = computed(() => this.point.value ?? this.channel.value?.point);
  readonly step = computed(() => {
    const { steps } = this.doc.value;
    return steps.find(({ id }) => id === this.stepId.value) ?? steps[0];
  });
  /** The id of the selected step, if it has handles on the picture. */
  readonly handled = computed(() => {
    const step = this.step.value;
    const fields = this.catalog.value.find(({ name }) => name === step?.step)?.fields;
    return step && !step.bypass && fields?.some(({ handle }) => handle) ? step.id : null;
  });

  constructor(
    private readonly doc: ReadonlySignal<Doc>,
    private readonly channels: ReadonlySignal<Channel[]>,
    private readonly catalog: ReadonlySignal<StepType[]>,
  ) {}

  selectStep(id: string) {
    const animated = this.channels.peek().find(({ path }) => path[0] === "steps" && path[1] === id);
    if (this.stepId.peek() !== id) this.focus(animated?.path ?? ["steps", id]);
  }

  /** A curve that is being shaped stays in the graph; another point makes way. */
  selectPoint(id: string) {
    this.focus(this.channel.peek()?.point ? pointPath(id) : ["points", id]);
    this.selectKeys([]);
  }

  /** Puts a parameter or point in the graph, and selects what it belongs to. */
  focus(path: Path) {
    const [root, id] = path;
    batch(() => {
      if (path.length > 2) this.channelId.value = pathId(path);
      if (root === "steps") this.stepId.value = String(id);
      this.pointId.value = root === "points" ? String(id) : null;
    });
  }

  selectKeys(entries: [Channel, Key[]][]) {
    this.frames.value = selectionOf(entries);
  }

  has(channel: Channel, key: Key): boolean {
    return this.frames.value.get(channel.id)?.has(key.frame) ?? false;
  }

  clear() {
    this.selectKeys([]);
    this.pointId.value = null;
  }
}
