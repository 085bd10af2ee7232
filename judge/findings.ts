/** Applies one scenario's rules, and keeps the set-up's faults from counting against the candidate. */
import { validate } from "../contracts/kit/host.ts";
import type { Ending, Program } from "../contracts/kit/program.ts";
import { type BlockedCode, type Cause, messageOf } from "../evidence-schema/blocked.ts";
import type { ScenarioSpec } from "../evidence-schema/manifest.ts";
import type { ModelCall } from "../evidence-schema/provider.ts";
import { type Entry, scenarioOf } from "../evidence-schema/record.ts";
import type { Binding } from "../evidence-schema/statements.ts";
import { Finding } from "../evidence-schema/verdict.ts";
import type { Replay } from "./replay.ts";

export interface Case {
  readonly program: Program;
  readonly replay: Replay;
  readonly calls: readonly ModelCall[];
  readonly binding: Binding;
  readonly aborted: Cause | null;
}

/** These end a run without touching the candidate. After any other, a failure may be the effect of that cause. */
const HARMLESS: readonly BlockedCode[] = [
  "verifier-lost",
  "verifier-deviated",
  "run-timeout",
  "interrupted",
  "cleanup-failed",
];

/** The scenario's own entries, and those that concern all, up to the first probe after its end. */
function share(entries: readonly Entry[], id: string): Entry[] {
  const begin = entries.find((entry) => entry.kind === "begin" && entry.scenario === id)?.seq ?? Infinity;
  const end = entries.find((entry) => entry.kind === "end" && entry.scenario === id)?.seq ?? Infinity;
  const last = entries.find((entry) => entry.kind === "probe" && entry.seq > end);
  return entries.filter((entry) => {
    const scenario = scenarioOf(entry);
    return scenario === null ? (entry.seq > begin && entry.seq < end) || entry === last : scenario === id;
  });
}

function excuse(
  entries: readonly Entry[],
  ending: Ending | undefined,
  { calls, binding, aborted }: Case,
): Cause | undefined {
  if (aborted && !HARMLESS.includes(aborted.code)) return aborted;
  for (const entry of entries) {
    if (entry.kind === "probe" && !entry.healthy) {
      return {
        code: "provider-unreachable",
        reason: `A probe of the provider failed at entry ${entry.seq}: ${entry.detail}`,
      };
    }
  }
  if (ending?.needsProvider && binding.probes === "outside" && calls.length === 0) {
    const reason = "No model call ever reached the provider, and nothing shows that the server has a route to it.";
    return { code: "provider-unreachable", reason };
  }
  return undefined;
}

/** What a bundle's code gives is parsed like any other input. */
function guarded(find: () => unknown): Finding {
  try {
    return Finding.parse(find());
  } catch (error) {
    return { result: "blocked", code: "contract-error", reason: `The rule gave no finding: ${messageOf(error)}` };
  }
}

/** A failure stands once the record shows it. A pass needs the recorded end too. */
function completes(entries: readonly Entry[], ending: Ending | undefined): Finding {
  if (ending && (ending.finding.result !== "pass" || entries.some(({ kind }) => kind === "end"))) return ending.finding;
  return { result: "blocked", code: "not-observed", reason: "The record ends before the scenario does." };
}

export function findings({ id, rules }: ScenarioSpec, facts: Case): Map<string, Finding> {
  const { program, replay, calls } = facts;
  const entries = share(replay.entries, id);
  const ending = replay.player.ending(id);
  const cause = excuse(entries, ending, facts);
  return new Map(
    rules.map((rule) => {
      const finding = guarded(() =>
        rule.id === `${id}/completes`
          ? completes(entries, ending)
          : program.check(rule.id, { entries, calls, validate }),
      );
      return [rule.id, finding.result === "fail" && cause ? { result: "blocked", ...cause } : finding];
    }),
  );
}
