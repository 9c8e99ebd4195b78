// What the views read. These are the shapes that the commands print with `--json`.

import type { View } from "./views.js";

export type Outcome = "passed" | "completed" | "failed" | "unfair" | "errored" | "interrupted";

/** Where the views get their data: the blocks of a report, or a service. */
export interface Source {
  about(): Promise<About>;
  findings(): Promise<Finding[]>;
  overview(): Promise<Overview>;
  /** The runs that the trends show, newest first. */
  recent(): Promise<Summary[]>;
  search(search: Search): Promise<Page>;
  record(handle: string): Promise<Run | undefined>;
  /** An address that the page may load a screenshot or a recording from. */
  media(blob: Media): Promise<string | undefined>;
  /** Runs a read, and tells of its failure in `notice`. */
  attempt(load: () => Promise<unknown>): Promise<unknown>;
  notice: HTMLElement;
  /** Only a service has this. */
  live?: {
    signOut: HTMLElement;
    /** What goes above the overview. */
    controls(): HTMLElement;
    cancel(handles: string[]): HTMLElement;
    triage(finding: Finding, decided: (finding: Finding) => void): View<Finding>;
    poll(polls: Poll[]): void;
  };
}

/** A read that is repeated, at most once in so many seconds. */
export interface Poll {
  load(): Promise<unknown>;
  every: number;
}

export interface About {
  /** When a report was written. */
  at?: string;
  version: string;
  /** What the runs were narrowed to, such as `version=2.1`. */
  scope: string[];
}

/** The body of `POST /api/search`. */
export interface Search {
  text?: string;
  project?: string;
  job?: string;
  outcome?: string;
  handles?: string[];
  before?: string;
}

export interface Page {
  runs: Summary[];
  more: boolean;
}

/** `GET /api/overview`. */
export interface Overview {
  stats: Stats;
  jobs: JobRates[];
  access: Access[];
  explorations: Exploration[];
}

/** A project's latest exploration. */
export interface Exploration {
  project: string;
  run: string | null;
  requests: number;
  actors: string[];
  operations: { tool: string; reached: string[]; why: string | null; note: string | null }[];
  access: Access["rows"];
  left: Record<string, number>;
}

export interface JobRates extends Rates {
  project: string;
  job: string;
}

/** What went wrong. */
export interface Fault {
  diagnosis: string;
  title: string;
  evidence: string[];
  kind?: string;
  tool?: string;
  expected?: string;
  got?: string;
  curl?: string[];
}

/** A run's part in a finding. */
export interface Occurrence extends Fault {
  key: string;
  witness?: string;
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cost: number | null;
}

/** A line of `bridge journal`. */
export interface Finding extends Fault {
  id: string;
  project: string;
  job: string;
  status: string;
  runs: string[];
  first_seen: string;
  last_seen: string;
  out_of: number;
  rate: number;
  note: string | null;
  filed: string | null;
}

export interface Rates {
  runs: number;
  outcomes: Record<Outcome, number>;
  pass_rate: number | null;
  interval: [number, number] | null;
  pass_k: number[];
  latency_ms: { p50: number; p90: number; p99: number; max: number } | null;
  usage: Usage;
  score: number | null;
}

/** `bridge stats`. */
export interface Stats extends Rates {
  jobs: Record<string, Rates>;
  open: number;
}

/** The lines of `bridge access`, with their job. */
export interface Access {
  project: string;
  job: string;
  rows: { item: unknown; actors: Record<string, string> }[];
}

/** A line of `bridge runs`. */
export interface Summary {
  handle: string;
  project: string;
  job: string;
  actor: string;
  outcome: Outcome | null;
  reason: string | null;
  labels: Record<string, string>;
  opened_at: string;
  closed_at: string | null;
  latencies_ms?: number[];
  part_of?: string;
  leases_held?: { kind: string }[];
  replay_of?: string;
}

export interface Media {
  key: string;
  media_type: string;
}

export interface Judged {
  expected: unknown;
  found: unknown;
  held: boolean;
  /** Why it says nothing about the product. */
  inconclusive?: string;
  detail: string;
}

/** Which of the other fields a step has depends on its `kind`. */
export interface Step {
  turn: number;
  at: string;
  author: "actor" | "product" | "bridge";
  kind: string;
  [field: string]: any;
}

/** `bridge show`. */
export interface Run {
  handle: string;
  project: string;
  job: string;
  seed: unknown;
  labels: Record<string, string>;
  opened_at: string;
  closed_at: string | null;
  who: {
    actor: string;
    identity: { login: string; role: string | null } | null;
    credential: string | null;
    grant: string[];
    agent: string;
    brought: { tools: string[] };
    skills: { name: string; version: string | null; sha256: string }[];
    habits: object | null;
  };
  conditions: { integration: string; address: string; health: { up: boolean; detail: string } | null };
  briefing: string;
  errand: {
    text: string;
    row: object | null;
    after: string | null;
    replay_of: string | null;
    fair: boolean | null;
    given: Judged[];
  };
  how: {
    steps: Step[];
    ending: string | null;
    session: string | null;
    screenshot?: Media | null;
    recording?: Media | null;
  };
  outcome: Outcome | null;
  reason: string | null;
  basis: string | null;
  checks: Judged[];
  finding: Occurrence | null;
  more_findings?: Occurrence[];
  part_of?: string;
  /** The run of each further actor of its scenario. */
  with?: Record<string, string>;
  flags: string[];
  leases: { kind: string; key: string; ending: string; problem: string | null }[];
  usage: Usage;
  evaluations: { name: string; passed: boolean | null; score: number | null; reason: string }[];
  score: number | null;
}
