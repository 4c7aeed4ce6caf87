// The messages between the browser and the kernel. vidlab/lab/widget.py describes the protocol.

export type XY = [number, number];
/** Into the document. In a list, a string picks the item with that id and a number an index. */
export type Path = (string | number)[];
export type Ease = "smooth" | "linear" | "hold";

/** A curve's key has `value`; a track's has `xy`, which is null where the point is out of shot. */
export interface Key {
  frame: number;
  value?: number;
  xy?: XY | null;
  ease?: Ease;
  left?: XY;
  right?: XY;
}

export interface Keyed {
  curve?: Key[];
  track?: Key[];
  ease?: Ease;
}

/** `held` stands for data that is too long to send, such as a per-frame array. */
export type Value =
  | number
  | boolean
  | string
  | null
  | Value[]
  | (Keyed & {
      expr?: string;
      held?: string;
      by_name?: Record<string, Value>;
      random?: Random;
      chance?: number;
    });

export interface Random {
  low: Value;
  high: Value;
  period: number | null;
}

export interface Step {
  id: string;
  step: string;
  bypass: boolean;
  [field: string]: Value;
}

export interface Point {
  id: string;
  name: string;
  color: string;
  /** With `dense`, the keys are mended frames on top of positions that the kernel holds. */
  position: Keyed;
  dense: object | null;
  /** One of the dozens that the tracker picked, which are shown as one. */
  feature?: boolean;
  /** It was tracked here, from other keys than it has now. */
  stale?: boolean;
}

export interface Doc {
  steps: Step[];
  points: Point[];
  fill: number | string | number[];
  interpolation: string;
  seed: number;
}

export interface Field {
  name: string;
  kind: string;
  unit: string | null;
  low: number | null;
  high: number | null;
  stride?: number;
  choices?: string[];
  chance?: boolean;
  optional: boolean;
  /** What an optional field without a value is called. */
  unset: string;
  handle: string | null;
}

export interface StepType {
  name: string;
  summary: string;
  description: string;
  fields: Field[];
}

export type Patch =
  | { op: "set"; path: Path; value: unknown }
  | { op: "append"; path: Path; value: unknown }
  | { op: "remove"; path: Path }
  | { op: "move"; path: Path; to: number }
  | { op: "keys"; path: Path; put: Key[]; drop: number[] };

/** What only the kernel can work out. The browser sees its effect when the answer comes. */
type Command =
  | { op: "add_step" | "add_preset"; id: string; name: string }
  | { op: "add_targets"; path: Path; names: string[]; frame: number }
  | { op: "hide_stretch" | "bridge"; point: string; frame: number }
  | { op: "bridge_black"; frame: number }
  | { op: "place"; point: string; frame: number; xy: XY }
  | { op: "handle"; step: string; handle: string; pane: PaneKind; frame: number; trace: XY[] }
  | { op: "key_here"; path: Path; frame: number }
  | { op: "simplify"; path: Path }
  | { op: "restore"; copy: string; optional: boolean }
  | { op: "undo" | "redo" };

export type Op = Patch | Command;

export interface Edit {
  author: string;
  serial: number;
  label: string;
  ops: Op[];
}

export interface Footage {
  /** `key` tells one video from another; `serial` changes whenever its pixels may have. */
  key: string;
  serial: number;
  frames: number;
  fps: number;
  sizes: XY[];
  device: string;
  /** Whether it has boxes or masks. */
  labelled: boolean;
}

export interface Offer {
  lab: string;
  seconds: number;
  summary: string;
}

export interface State {
  lab: string;
  /** Counts every change of this message; `revision` counts those that can change the picture. */
  serial: number;
  revision: number;
  doc: Doc;
  footage: Footage;
  /** Whether the seed matters. */
  random: boolean;
  /** How many frames Redact paints all black. */
  black: number;
  applied: Record<string, number>;
  undo: string | null;
  redo: string | null;
  file: { name: string; key: string } | null;
  notices: { text: string; warning: boolean }[];
}

export interface Hello {
  catalog: StepType[];
  presets: { name: string; summary: string }[];
  targets: string[];
  /** The colours of points and curves. */
  palette: string[];
  offers: Offer[];
}

export type PaneKind = "source" | "result";

export interface Gizmo {
  pane: PaneKind;
  outline: XY[];
  handles: { name: string; kind: string; xy: XY; anchor?: XY }[];
}

export interface Run {
  start: number;
  count: number;
  width: number;
  /** JPEG quality, or null for a lossless picture. */
  quality: number | null;
  source: boolean;
  trail: number;
  step: string | null;
  /** Draw boxes and masks into the pictures. */
  labels: boolean;
  /** This many results of a random recipe, one for each seed from the document's on. */
  draws: number;
}

/** What goes with one frame's pictures. Points are named by id. */
export interface Overlay {
  values: Record<string, unknown>;
  gizmos: Gizmo[];
  /** The points on each result after the first. */
  dots: { name: string; color: string; xy: XY }[][];
  unknown: string[];
  confidence: Record<string, number>;
}

/** Buffers: positions as float32 (frame, pane, point, xy), then each frame's source and results. */
interface RunReply {
  sizes: XY[];
  points: string[];
  first: number;
  frames: Overlay[];
}

export interface PlotRequest {
  start: number;
  stop: number;
  columns: number;
  paths: Path[];
  gaps: boolean;
}

export interface Line {
  frames: number[];
  /** One list for a number, two for a position. */
  values: (number | null)[][];
  /** A curve's left and right Bézier handles, by frame. */
  handles?: Record<string, [XY, XY]>;
  /** A random value's low and high bounds. */
  band?: [number[], number[]];
}

export interface Plot {
  /** By path. */
  lines: Record<string, Line>;
  /** By point and kind: runs of frames, as [first, last]. */
  gaps?: Record<string, { doubtful?: XY[]; hidden?: XY[]; unknown?: XY[] }>;
}

export interface SyncReply {
  revision: number;
  rejected: string[];
  problem?: string;
  /** What the draft's commands came to. */
  patches?: Patch[];
  run?: RunReply;
  plot?: Plot;
  work_ms: number;
}

export interface JobStatus {
  status: "idle" | "running" | "done" | "cancelled" | "failed" | "exists";
  done: number;
  total: number;
  message: string;
}
