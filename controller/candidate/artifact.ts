import type { Candidate } from "../../evidence-schema/verdict.ts";

/** A candidate that has been measured and can be started. */
export interface Artifact {
  readonly candidate: Candidate;
  /** May hold `{{port}}`. */
  readonly argv: readonly string[];
  readonly cwd?: string;
  /** Whether an earlier run left it. */
  readonly warm?: boolean;
}
