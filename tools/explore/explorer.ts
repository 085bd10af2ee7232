/** What a contract brings to a search. */
import type { Observations } from "../../contracts/kit/program.ts";
import type { RuleVerdict } from "../../evidence-schema/verdict.ts";

/** A rule that failed in one sequence, and what the record says about the failure. */
export interface Failure extends RuleVerdict {
  /** Failures with the same cause are one finding. */
  readonly cause: string;
  /** A proposed rule of the contract that states the same fault. */
  readonly statedBy: string | undefined;
  /** The number of the step at which the failure showed, if the later steps are known not to matter. */
  readonly lastStep: number | undefined;
}

/** What came of playing one sequence. */
export interface Outcome {
  readonly failures: readonly Failure[];
  /** Each step that was taken, and the state in which it was taken. */
  readonly tried: readonly { readonly step: string; readonly state: string }[];
}

export interface Shrinker<Sequence> {
  /**
   * Smaller forms of a sequence that fails. `fails` says whether a form has been played and has shown the same cause.
   */
  smaller(sequence: Sequence, lastStep: number | undefined, fails: (form: Sequence) => boolean): Sequence[];
  sizeOf(sequence: Sequence): number;
}

export interface Explorer<Sequence> extends Shrinker<Sequence> {
  generate(seed: number, count: number): Sequence[];
  /** A contract that has one scenario for each sequence. */
  bundleOf(sequences: readonly Sequence[]): Buffer;
  /** The id of that contract's scenario for the sequence at this index. */
  scenarioId(index: number): string;
  /** `failed` are the rules that the judge has failed in these plays of the sequence. */
  interpret(sequence: Sequence, plays: readonly Observations[], failed: readonly RuleVerdict[]): Outcome;
}
