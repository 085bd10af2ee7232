import type { Evidence } from "../../evidence-schema/evidence.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";

/** A verdict, with what a reader needs to look into it. */
export interface Judged {
  readonly verdict: Verdict;
  readonly evidence?: Evidence | undefined;
  /** Where the evidence is. A run that was refused before it began has none. */
  readonly out?: string | undefined;
  /** Where the candidate's storage is, if it was kept. */
  readonly storage?: string | undefined;
  /** The flags that a rerun needs, beyond what the evidence says. */
  readonly flags?: readonly string[];
}
