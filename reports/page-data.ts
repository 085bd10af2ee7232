/** What the report's page is given. The data is JSON in the page, and the page's script makes only text nodes of it. */
import type { Verdict } from "../evidence-schema/verdict.ts";

/** A link of the chain of proofs. `flaw` is absent if it holds. */
export interface Proof {
  readonly name: string;
  readonly signer: string;
  readonly says: string;
  readonly digest?: string | undefined;
  readonly flaw?: string | undefined;
}

export const REST = "REST";
export const CLIENT = "client";
export const PROVIDER = "provider";
export const CONTROLLER = "controller";

/** One entry of the record. A socket's column is named `ws LABEL`, and a stream's `stream LABEL`. */
export interface Row {
  readonly seq: number;
  readonly ms: number;
  /** Absent if the entry concerns all scenarios. */
  readonly scenario?: string | undefined;
  /**
   * `SHARD/` or `SHARD/LANE/`. A row with no scenario is shown with each scenario whose first row has a place that
   * begins with this row's place.
   */
  readonly place?: string | undefined;
  /** The number of its step in the scenario. An answer has that of its action. */
  readonly step?: number | undefined;
  /** Set for an action that only reads, which a poll may repeat. */
  readonly isLook?: true | undefined;
  readonly column: string;
  readonly head: string;
  readonly body: string;
  /** Of a model call: who says what, and the number of its system prompt. */
  readonly turns?: readonly (readonly [who: string, text: string])[] | undefined;
  readonly system?: number | undefined;
  /** Of a reply of 5xx: what the server wrote to its log at that time. */
  readonly log?: string | undefined;
  /** The server was killed, or exited, or is back. */
  readonly restart?: true | undefined;
}

export interface PageData {
  readonly verdict: Verdict;
  readonly summary: string;
  readonly facts: readonly (readonly [name: string, value: string])[];
  readonly proofs: readonly Proof[];
  /** For each scenario that did not hold, the command that plays it again. */
  readonly rerun: Readonly<Record<string, string>>;
  readonly rows: readonly Row[];
  readonly log: string;
  /** For each failure, its steps. */
  readonly steps: Readonly<Record<string, readonly Told[]>>;
  /** What the ids in the failing scenarios are called. */
  readonly names: Readonly<Record<string, string>>;
  /** Each once, since most calls have the same. */
  readonly systemPrompts: readonly string[];
  /** The time of day, in milliseconds since 1970, at which the record's clock was at 0. */
  readonly clockStart?: number | undefined;
}

/** One of the numbered steps of a failure. `shows` is set where the failure shows. */
export interface Told {
  readonly seq: number;
  readonly text: string;
  readonly shows: boolean;
}
