import type { Cause } from "../evidence-schema/blocked.ts";
import type { Check } from "../github/repository.ts";

export interface Round {
  readonly checks: Check[];
  readonly notices: string[];
  /** What could not be done. */
  readonly troubles: Cause[];
}
