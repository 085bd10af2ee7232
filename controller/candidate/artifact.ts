import type { Candidate } from "../../evidence-schema/candidate.ts";
import type { Mount } from "../sandbox/policy.ts";
import type { Build } from "./builds.ts";

/** A candidate that has been measured and can be started. */
export interface Artifact {
  readonly candidate: Candidate;
  /** If the controller built it. */
  readonly build?: Build;
  /** May hold `{{port}}`. */
  readonly argv: readonly string[];
  readonly cwd?: string | undefined;
  /** Its own variables, under those of the run. */
  readonly env?: Readonly<Record<string, string>>;
  /** The files that it sees in place of this machine's system. */
  readonly root?: string;
  /** What it needs to see in the sandbox, read-only. */
  readonly mounts: readonly Mount[];
  /** Throws if what was measured has been touched since. */
  readonly checkUnchanged?: () => void;
  /** Whether it was there before this run. */
  readonly warm?: boolean;
}
