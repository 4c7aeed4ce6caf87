// All that the views of one lab share: the document, the clock, the pictures and the selection.
import type { AnyModel } from "@anywidget/types";
import { batch, computed, effect, type Signal, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { channelsOf } from "./document/channels";
import { Editor } from "./document/editor";
import { read } from "./document/patch";
import { Recovery } from "./document/recovery";
import { onAbort } from "./lifetime";
import { randomId } from "./numbers";
import type { Hello, Path, PlotRequest, State, StepType, XY } from "./protocol";
import { Selection } from "./selection";
import { Link, PATIENT_MS, Timeout } from "./stream/link";
import { Player } from "./stream/player";
import { Presenter } from "./stream/presenter";
import { aligned, type Demand, Stream } from "./stream/stream";
import { TimeAxis } from "./timeline/axis";
import { Tracking } from "./tracking";
import { notebookOf } from "./ui/cells";

const PLOT_COLUMNS = 300;
const DRAWS = 6;

export class Session {
  private readonly client = randomId();
  readonly editor = new Editor(this.client);
  readonly player = new Player();
  readonly axis = new TimeAxis(this.player.last);
  readonly catalog = signal<StepType[]>([]);
  readonly presets = signal<Hello["presets"]>([]);
  readonly targets = signal<string[]>([]);
  readonly palette = signal<string[]>([]);
  readonly channels = computed(() =>
    channelsOf(this.editor.doc.value, this.catalog.value, this.palette.value),
  );
  readonly selection = new Selection(this.editor.doc, this.channels, this.catalog);
  readonly trails = signal(true);
  readonly labels = signal(true);
  readonly draws = signal(false);
  readonly showsDraws = computed(
    () => this.draws.value && Boolean(this.editor.state.value?.random),
  );
  /** The source width that each view on screen needs. */
  private readonly widths = signal<ReadonlyMap<object, number>>(new Map());
  private readonly width = computed(() => Math.max(0, ...this.widths.value.values()));
  readonly link: Link;
  readonly stream: Stream;
  readonly presenter: Presenter;
  readonly recovery: Recovery;
  readonly tracking: Tracking;

  /** Nothing is on its way: the picture is the exact one of this frame and the last edit. */
  readonly settled = computed(() => {
    const picture = this.presenter.shown.value?.picture;
    const idle = !this.editor.outbox.edits.value.length && !this.player.playing.value;
    if (this.tracking.busy.value) return false;
    return idle && picture?.frame === this.player.frame.value && this.stream.isFinal(picture);
  });

  /** The highlighted point, while the lab rests on a frame where it is unknown. */
  readonly toMend = computed(() => {
    const point = this.selection.highlighted.value;
    return point && !this.player.playing.value && this.isUnknown(point.id) ? point : null;
  });

  constructor(
    private readonly model: AnyModel,
    lifetime: AbortSignal,
  ) {
    const { editor, player } = this;
    const demand = computed(
      (): Demand => ({
        width: this.width.value,
        step: this.selection.handled.value,
        trails: this.trails.value,
        labels: this.labels.value,
        draws: this.draws.value ? DRAWS : 0,
        plot: this.plotRequest(),
      }),
    );
    this.link = new Link(model, this.client, lifetime);
    this.stream = new Stream(this.link, editor, player, demand, lifetime);
    this.presenter = new Presenter(this.stream, player, this.link, lifetime);
    this.recovery = new Recovery(editor, this.link);
    this.tracking = new Tracking(this.link, editor, lifetime);
    this.link.onState = (state, expected) => this.receive(state, expected);
    const running = computed(() => player.playing.value && this.width.value > 0);
    const onShow = computed(() => this.presenter.shown.value && player.footage.value?.serial);
    onAbort(
      lifetime,
      effect(() => (running.value ? player.run() : undefined)),
      onShow.subscribe((serial) => {
        if (typeof serial === "number") this.fetchTimes(serial).catch(this.report);
      }),
    );
    void this.greet();
  }

  needWidth(view: object, width: number) {
    const widths = new Map(this.widths.peek());
    if (width) widths.set(view, width);
    else widths.delete(view);
    this.widths.value = widths;
  }

  /** Sets something that the kernel draws into the pictures, so that none of them is right. */
  redraw(option: Signal<boolean>, on: boolean) {
    if (option.peek() === on) return;
    batch(() => {
      option.value = on;
      this.stream.dropPictures();
      this.editor.epoch.value++;
    });
  }

  get notebook() {
    return notebookOf(this.model);
  }

  /** On the frame in view, the point has no position and is not marked out of shot. */
  isUnknown(id: string): boolean {
    return this.presenter.shown.value?.picture.unknown.includes(id) ?? false;
  }

  /** What the kernel worked out for a parameter or a point on the frame in view. */
  valueAt(path: Path): number | XY | undefined {
    const picture = this.presenter.shown.value?.picture;
    const [root, id] = path;
    if (!picture) return undefined;
    if (root === "points") {
      return picture.positions.at(String(id), "source", picture.frame) ?? undefined;
    }
    return (read(picture.values, path.slice(1)) as number | XY | null) ?? undefined;
  }

  /** Stops playing, and gives the frame that an edit is meant for. */
  hold(): number {
    return this.player.playing.peek() ? this.holdPicture() : this.player.frame.peek();
  }

  /** An edit on the picture belongs to the frame in view, even if another is on its way. */
  holdPicture(): number {
    this.player.pauseAt(this.presenter.shown.peek()?.picture.frame);
    return this.player.frame.peek();
  }

  readonly report = (error: unknown) => {
    this.editor.problem.value = error instanceof Error ? error.message : String(error);
  };

  private plotRequest(): PlotRequest | null {
    const active = this.selection.channel.value;
    if (!active) return null;
    const dragging = this.editor.draft.value !== null;
    const paths = this.channels.value
      .filter(({ id, point }) => id === active.id || !(dragging || point))
      .map(({ path }) => path);
    const [start, stop] = this.axis.span.value;
    return { start, stop, columns: PLOT_COLUMNS, paths, gaps: !dragging };
  }

  private receive(state: State, expected: boolean) {
    batch(() => {
      const before = this.editor.state.peek()?.footage;
      this.editor.receive(state, expected);
      const footage = this.editor.state.peek()?.footage;
      if (!footage || footage.serial === before?.serial) return;
      this.stream.clear();
      this.editor.epoch.value++;
      if (footage.key !== before?.key) {
        this.player.loop.value = null;
        this.axis.fit();
      }
      this.player.load(footage);
    });
  }

  /** Only once a picture is up: a long file may have to be read for its times. */
  private async fetchTimes(serial: number) {
    const [times] = (await this.link.ask("times", {}, PATIENT_MS)).buffers;
    if (!times || serial !== this.player.footage.peek()?.serial) return;
    this.player.times = new Float64Array(aligned(times));
    this.player.seek(this.player.frame.peek());
  }

  private async greet() {
    try {
      const hello = await this.link.ask<Hello & { state: State }>("hello");
      this.palette.value = hello.palette;
      this.catalog.value = hello.catalog;
      this.presets.value = hello.presets;
      this.targets.value = hello.targets;
      this.recovery.gather(hello.state, hello.offers);
    } catch (error) {
      if (error instanceof Timeout) void this.greet();
      else this.report(error);
    }
  }
}

export const SessionContext = createContext<Session | null>(null);
export const useSession = () => useContext(SessionContext) as Session;
