/**
 * The interface between a bundle's code and its host, the verifier or the judge.
 * Old bundles use this interface for as long as their evidence is kept, so no member may be removed or renamed.
 */
import type { Manifest } from "../../evidence-schema/manifest.ts";
import type { ModelCall, Visit } from "../../evidence-schema/provider.ts";
import type { Action, Entry } from "../../evidence-schema/record.ts";
import type { Finding } from "../../evidence-schema/verdict.ts";
import type { Validate } from "./schema.ts";

/** The name under which a bundle's script leaves its exports. The default export is the bundle's `Program`. */
export const EXPORTS = "bundled";

export const MAX_INFLATED_BYTES = 2 ** 26;

export interface Host {
  readonly waitMs: number;
  readonly validate: Validate;
  /** Hex digits that depend only on the run's seed and the text. */
  nonce(text: string): string;
  /** The verifier sends the action after the pause. The judge looks for the action in the record. */
  submit(action: Action, pauseMs: number): void;
  /** A wait between these times of the record ran out. The judge asks whether the server had a core meanwhile. */
  timedOut?(fromMs: number, toMs: number): void;
}

/** How a `drive` ended, which is the finding of its rule `completes`. */
export interface Ending {
  readonly finding: Finding;
  /** Whether a provider that the candidate cannot reach would explain the failure. */
  readonly needsProvider: boolean;
}

/** One play of a scenario: a `drive` in progress. */
export interface ScenarioPlay {
  /**
   * Takes the scenario's next entry.
   * True means that `drive` moves on, so the host must let it run before the next entry.
   */
  deliver(entry: Entry): boolean;
  readonly ending: Ending | undefined;
}

export interface Observations {
  readonly entries: readonly Entry[];
  readonly calls: readonly ModelCall[];
  readonly visits: readonly Visit[];
  /** Undoes raw deflate. The argument and the result have one character for each byte. */
  inflate(bytes: string): string;
  readonly validate: Validate;
}

export interface Program {
  /** `kit` goes into the bundle beside the manifest. */
  readonly manifest: Manifest & { readonly kit?: 1 | 2 | undefined };
  play(scenario: string, host: Host): ScenarioPlay;
  check(rule: string, observations: Observations): Finding;
}
