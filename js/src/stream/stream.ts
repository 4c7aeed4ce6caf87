// Decides what to ask the kernel for next: edits, then the frame in view, then what plays next.
import { batch, effect, type ReadonlySignal, signal, untracked } from "@preact/signals";
import type { Editor } from "../document/editor";
import { onAbort } from "../lifetime";
import type { Plot, PlotRequest, Run, SyncReply } from "../protocol";
import { type Encoded, FrameCache, type Picture, Positions } from "./cache";
import { type Answer, type Link, Timeout } from "./link";
import { Pace } from "./pace";
import type { Player } from "./player";
import { Thumbnails } from "./thumbnails";

/** Finished edits do not wait for pictures, but must stay under the server's message limit. */
const IN_FLIGHT_WITH_EDITS = 8;
const EDITS_A_MESSAGE = 200;
const REST_MS = 120;
const SECONDS_AHEAD = 20;
const TRAIL_FRAMES = 12;

/** What the views need. A width of 0 says that none is on screen. */
export interface Demand {
  width: number;
  step: string | null;
  trails: boolean;
  labels: boolean;
  draws: number;
  plot: PlotRequest | null;
}

interface Flight {
  epoch: number;
  inputTime: number;
  run: Run | null;
}

export class Stream {
  readonly cache = new FrameCache();
  readonly pace = new Pace();
  readonly thumbnails: Thumbnails;
  readonly plot = signal<Plot | null>(null);
  /** The latest picture to arrive, for when the playhead has already moved on. */
  latest: Picture | null = null;
  private readonly flights = new Set<Flight>();
  private readonly sent = new WeakSet<object>();
  private plotAsked = "";
  private failed: { epoch: number; frame: number } | null = null;
  private resting = false;
  private scheduled = false;

  constructor(
    private readonly link: Link,
    private readonly editor: Editor,
    private readonly player: Player,
    private readonly demand: ReadonlySignal<Demand>,
    lifetime: AbortSignal,
  ) {
    this.thumbnails = new Thumbnails(link, () => this.schedule());
    const stop = effect(() => {
      for (const input of [editor.epoch, player.frame, player.playing, player.range, demand]) {
        input.value;
      }
      this.resting = false;
      this.schedule();
      const timer = setTimeout(() => {
        this.resting = true;
        this.schedule();
      }, REST_MS + this.pace.answerMs);
      return () => clearTimeout(timer);
    });
    onAbort(lifetime, stop, () => this.clear());
  }

  clear() {
    this.dropPictures();
    this.thumbnails.clear();
  }

  dropPictures() {
    this.latest = null;
    this.flights.clear();
    this.cache.clear();
  }

  isFresh(picture: Picture | undefined): picture is Picture {
    const { epoch, state } = this.editor;
    return picture?.epoch === epoch.value && picture.revision === state.value?.revision;
  }

  /** Fresh, lossless, as large as it is shown, and with the overlay that the views want. */
  isFinal(picture: Picture | undefined): boolean {
    const { width, step, trails } = this.demand.value;
    return (
      this.isFresh(picture) &&
      picture.results.lossless &&
      picture.results.width === width &&
      picture.step === step &&
      (picture.trail > 0 || !trails)
    );
  }

  private schedule() {
    if (this.scheduled) return;
    this.scheduled = true;
    queueMicrotask(() => {
      this.scheduled = false;
      untracked(() => this.pump());
    });
  }

  private pump() {
    const { editor, flights } = this;
    if (!editor.state.value) return;
    const edits = editor.outbox.edits.value.slice(0, EDITS_A_MESSAGE);
    const unsent = edits.some((edit) => !this.sent.has(edit));
    if (flights.size >= (unsent ? IN_FLIGHT_WITH_EDITS : this.room)) return;
    // Pictures are of the last edit only.
    const caughtUp = edits.length === editor.outbox.edits.value.length;
    const visible = this.demand.value.width > 0;
    const free = visible && caughtUp && flights.size < this.room;
    const run = free ? this.nextRun() : null;
    const plot = free ? this.nextPlot() : null;
    if (run || plot || unsent || (edits.length && !flights.size)) {
      for (const edit of edits) this.sent.add(edit);
      void this.fly(run, { edits, plot, draft: caughtUp ? editor.draft.value : null });
      this.schedule();
    } else if (visible && !flights.size && this.isCalm) this.thumbnails.fetchOne();
  }

  /**
   * How many requests for pictures may be under way. Near the kernel, a second one would only queue
   * and be stale when it came; and a silent kernel gets no pile of work to wake up to.
   */
  private get room() {
    return !this.link.silent.value && (this.pace.isFar || this.player.playing.value) ? 2 : 1;
  }

  private get isCalm() {
    return !this.editor.draft.value && (this.resting || this.player.playing.value);
  }

  private nextPlot(): PlotRequest | null {
    const { plot } = this.demand.value;
    const wanted = JSON.stringify([this.editor.epoch.value, plot]);
    if (wanted === this.plotAsked) return null;
    this.plotAsked = wanted;
    return plot;
  }

  private nextRun(): Run | null {
    const { player, pace } = this;
    const here = player.frame.value;
    const failed = this.failed?.epoch === this.editor.epoch.value ? this.failed : null;
    if (failed?.frame === here) return null;
    // After an error nothing is fetched ahead, or the same frames would fail again and again.
    if (!player.playing.value || failed) {
      if (this.lacks(here)) return this.run(here, 1);
      // One at a time, so that the next edit waits behind little.
      if (!this.resting || this.flights.size) return null;
      if (!this.isFinal(this.cache.pictures.get(here))) return this.run(here, 1, true);
      if (this.editor.draft.value || failed) return null;
    }
    const [first, last] = player.range.value;
    const rate = player.fps * player.speed.value;
    const lead = player.playing.value ? Math.floor((pace.answerMs / 1000) * rate) : 0;
    const seconds = this.editor.draft.value ? 0.25 : SECONDS_AHEAD;
    const reach = Math.min(last - first + 1, this.cache.room, Math.ceil(rate * seconds));
    for (let offset = 0; offset < reach; offset++) {
      const start = player.after(here, lead + offset);
      if (!this.lacks(start)) continue;
      if (offset > rate && this.thumbnails.pending) return null;
      let count = 1;
      while (count < pace.count && start + count <= last && this.lacks(start + count)) count++;
      return this.run(start, count);
    }
    return null;
  }

  private lacks(frame: number): boolean {
    const { width, step } = this.demand.value;
    const picture = this.cache.pictures.get(frame);
    const wideEnough = this.pace.moving(width).width * 0.9;
    if (this.isFresh(picture) && picture.step === step && picture.results.width >= wideEnough) {
      return false;
    }
    return ![...this.flights].some(
      ({ epoch, run }) =>
        epoch === this.editor.epoch.value &&
        run &&
        frame >= run.start &&
        frame < run.start + run.count,
    );
  }

  private run(start: number, count: number, lossless = false): Run {
    const { width: full, step, trails, labels, draws } = this.demand.value;
    const { width, quality } = lossless ? { width: full, quality: null } : this.pace.moving(full);
    // Edits do not change the source, so it is sent once.
    const source = Array.from({ length: count }, (_, index) => start + index).some((frame) => {
      const known = this.cache.pictures.get(frame)?.source;
      if (!known) return true;
      return lossless ? !known.lossless || known.width !== width : known.width < width;
    });
    const trail = trails && (lossless || this.pace.level.value < 2) ? TRAIL_FRAMES : 0;
    return { start, count, width, quality, source, trail, step, labels, draws };
  }

  private async fly(run: Run | null, body: { draft: unknown; edits: unknown; plot: unknown }) {
    const { editor } = this;
    const flight = { epoch: editor.epoch.value, inputTime: editor.inputTime, run };
    const known = editor.state.value?.serial;
    if (!this.flights.size) void this.pace.ping(this.link);
    const answered = this.pace.time();
    this.flights.add(flight);
    try {
      const reply = await this.link.ask<SyncReply>("sync", { ...body, run, known });
      const moving = reply.run && run?.quality ? run.count : 0;
      answered(reply.work_ms, moving, body.draft !== null && !this.player.playing.value);
      if (this.flights.has(flight)) batch(() => this.land(flight, reply, body.draft !== null));
    } catch (error) {
      if (error instanceof Timeout) this.plotAsked = "";
      else {
        this.fail(flight, (error as Error).message);
        // The edits stay in the outbox; do not send them again at full speed.
        await new Promise((resolve) => setTimeout(resolve, 1000));
      }
    }
    this.flights.delete(flight);
    this.schedule();
  }

  private fail({ epoch, run }: Flight, message: string) {
    this.failed = { epoch, frame: run?.count === 1 ? run.start : -1 };
    if (epoch === this.editor.epoch.value) this.editor.problem.value = message;
  }

  private land(flight: Flight, reply: Answer<SyncReply>, dragged: boolean) {
    if (reply.problem) this.fail(flight, reply.problem);
    else if (dragged && this.editor.draft.value) {
      this.editor.problem.value = null;
      if (reply.patches) this.editor.worked.value = reply.patches;
    }
    if (reply.rejected.length) this.editor.problem.value = reply.rejected.join(" ");
    if (reply.plot) {
      // During a drag only the dragged line comes back.
      const kept = dragged ? this.plot.value : null;
      const lines = { ...kept?.lines, ...reply.plot.lines };
      this.plot.value = { ...kept, ...reply.plot, lines };
    }
    if (!flight.run || !reply.run) return;
    const pictures = this.unpack(flight, flight.run, reply);
    this.latest = pictures.at(-1) ?? null;
    const { player } = this;
    const length = player.last.value + 1;
    const [first, last] = player.range.value;
    this.cache.add(pictures, (frame) => {
      const ahead = frame - player.frame.value;
      if (ahead !== 0 && (frame < first || frame > last)) return length + Math.abs(ahead);
      return ahead < 0 ? ahead + last - first + 1 : ahead;
    });
  }

  private unpack(flight: Flight, run: Run, reply: Answer<SyncReply>): Picture[] {
    const [table, ...images] = reply.buffers;
    if (!reply.run || !table) return [];
    const { sizes, points, first, frames } = reply.run;
    const positions = new Positions(points, first, new Float32Array(aligned(table)));
    const take = (count: number): Encoded => ({
      images: images.splice(0, count).map((image) => new Uint8Array(aligned(image))),
      width: run.width,
      lossless: run.quality === null,
    });
    const { epoch, inputTime } = flight;
    const shared = { epoch, inputTime, revision: reply.revision, sizes, positions };
    return frames.flatMap((overlay, index) => {
      const frame = run.start + index;
      const source = run.source ? take(1) : this.cache.pictures.get(frame)?.source;
      const results = take(sizes.length);
      if (!source) return [];
      return { ...shared, ...overlay, frame, source, results, step: run.step, trail: run.trail };
    });
  }
}

/** A copy: a buffer starts anywhere in its message, and would keep all of that alive. */
export const aligned = (view: DataView<ArrayBuffer>) =>
  view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
