import type { KeyObject } from "node:crypto";
import { UsageError } from "../evidence-schema/blocked.ts";
import { requireRules, selectScenarios } from "../evidence-schema/selection.ts";
import type { Approval, Binding, Signed } from "../evidence-schema/statements.ts";

/** What the judge's caller trusts and asks for. None of it comes from the evidence. */
export interface JudgeOptions {
  /** The owner's public keys. */
  readonly owners: readonly KeyObject[];
  /** If given, evidence under any other approval is blocked. */
  readonly current?: Signed<Approval> | undefined;
  /** Gives the bytes of a bundle. The judge checks their digest itself. */
  bundle(digest: string): Buffer | undefined;
  /** If set, one shard by itself is blocked for want of the others. Otherwise it is a run that left scenarios out. */
  readonly whole?: boolean | undefined;
  /** The values of `--only` and `--require`. */
  readonly only?: readonly string[] | undefined;
  readonly require?: readonly string[] | undefined;
}

/** The scenarios to judge, and which rules count. Throws `UsageError` if the caller asks for what the run does not have. */
export function scopeOf(
  approval: Approval,
  binding: Binding,
  { only = [], require = [] }: Pick<JudgeOptions, "only" | "require">,
): { selected: string[]; statuses: Approval["rules"] } {
  if (!approval.selfApproved && require.length > 0) {
    throw new UsageError("--require is for self-approved runs. In an approved one, the owner decides what counts.");
  }
  // Every shard of a run is judged with the same flags, though these may be about another shard's scenarios.
  const asked = selectScenarios(binding.shard?.of ?? binding.scenarios, only);
  const selected = binding.scenarios.filter((id) => asked.includes(id));
  return { selected, statuses: requireRules(approval.rules, require, asked) };
}
