// The requests of `src/what_if`, and their answers.

export type Source = { name: string; text: string; variant: string };
export type Edit = { path: string; value: string };
export type Mistake = { line: number | null; what: string; fix: string };
export type Choice = { source: Source; title: string; description: string | null };
export type Table = { head: string[]; rows: string[][]; words: number };
/** What later runs are compared with. The page only keeps it. */
export type Pin = object;

export type Control = {
  path: string;
  label: string;
  doc: string;
  note: string | null;
  value: string;
  choices: string[];
  /** The values of its slider. */
  stops: string[];
  can_change_mid_run: boolean;
};

export type Outline = {
  text: string;
  mistakes: Mistake[];
  /** Null if the text cannot be read at all. */
  form: { variants: string[]; groups: string[]; controls: Control[]; next_event: string } | null;
};

export type Picture = {
  name: string;
  title: string;
  svg: string;
  /** The SVG to save, if that is another. */
  download?: string;
  /** The plot's left, top, right and bottom, as shares of the picture. */
  frame: [number, number, number, number];
  /** x and y from 0 to 1 across the plot, and a text. Without a y, a spot covers a column. */
  spots: [number, number | null, string][];
  /** The moments that can be picked, evenly across the plot. */
  moments: string[];
};

export type Run = {
  title: string;
  setup: string;
  verdict: string;
  answer: { text: string; sureness: string; goals: { is_met: boolean; text: string; found: string }[] } | null;
  findings: { title: string; evidence: string; setting?: string | null }[];
  tables: Table[];
  notes: string[];
  lag: Picture;
  charts: Picture[];
  more_charts: Picture[];
  pin: Pin;
  differences: { figures: Table; settings: string[] } | null;
};

/** A chart in the light theme and in the dark one. */
export type Themed = [Picture, Picture];
export type Step = { title: string; pieces: ({ kind: "text"; it: string } | { kind: "code"; it: string[] } | { kind: "table"; it: Table })[] };
export type Flags = Record<string, string>;

export type Advice = {
  verdict: string;
  lead: string | null;
  remedies: { title: string; steps: Step[]; source: Source }[];
  chart: Themed;
  rejected: string[];
  notes: string[];
};

export type Import = { files: { name: string; base64: string }[]; flags: Flags };
export type Imported = { source: Source; notes: string[] };

export type Requests = {
  start: [object, { served: Choice | null; built_ins: Choice[] }];
  outline: [{ source: Source; edits: Edit[]; also: string[] }, Outline];
  search: [{ source: Source; words: string }, Control[]];
  run: [{ source: Source; is_dark: boolean; width: number; pin: Pin | null }, Run];
  advise: [{ source: Source; terms: Flags; width: number }, Advice];
  verify: [{ source: Source; text: string; width: number }, { is_on_track: boolean; verdict: string; notes: string[]; chart: Themed }];
  import: [Import, Imported | { groups: Table; notes: string[] }];
  report: [{ source: Source }, string];
  summary: [{ source: Source }, string];
};

/** Sends one request as JSON, and gives its reply. */
export type Send = (request: string, hear: (percent: number) => void, signal: AbortSignal) => Promise<string>;
