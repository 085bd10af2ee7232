import type { Candidate } from "../../evidence-schema/candidate.ts";
import type { Mount } from "../sandbox/policy.ts";
import type { Build } from "./builds.ts";

/** A candidate that has been measured and can be started. */
export interface Artifact {
  readonly candidate: Candidate;
  /** Present if the controller built the candidate. */
  readonly build?: Build;
  /** May hold `{{port}}`. */
  readonly argv: readonly string[];
  readonly cwd?: string | undefined;
  /** The candidate's own variables. The run's variables override them. */
  readonly env?: Readonly<Record<string, string>>;
  /** An image's files, which the candidate sees in place of this machine's system. */
  readonly root?: string;
  /** What the candidate needs to see in the sandbox, read-only. */
  readonly mounts: readonly Mount[];
  /** Rejects if the measured files have changed since. */
  readonly checkUnchanged?: () => Promise<void>;
  /** Whether the files were there before this run. */
  readonly warm?: boolean;
}
