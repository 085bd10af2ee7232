/** Applies one scenario's rules to one take, and keeps the set-up's faults from counting against the candidate. */
import { inflate, validate } from "../contracts/kit/host.ts";
import type { Ending, Program } from "../contracts/kit/program.ts";
import { type BlockedCode, type Cause, messageOf } from "../evidence-schema/blocked.ts";
import type { Configuration } from "../evidence-schema/configuration.ts";
import type { ScenarioSpec } from "../evidence-schema/manifest.ts";
import type { ModelCall, Visit } from "../evidence-schema/provider.ts";
import type { Entry } from "../evidence-schema/record.ts";
import type { Binding, Seal } from "../evidence-schema/statements.ts";
import { Finding } from "../evidence-schema/verdict.ts";

export interface Case {
  readonly program: Program;
  readonly calls: readonly ModelCall[];
  readonly visits: readonly Visit[];
  readonly binding: Binding;
  readonly seal: Seal | undefined;
  readonly configuration: Configuration;
}

/** These end a run without touching the candidate. After any other, a failure may be the effect of that cause. */
const HARMLESS: readonly BlockedCode[] = [
  "verifier-lost",
  "verifier-deviated",
  "evidence-lost",
  "run-timeout",
  "record-full",
  "storage-full",
  "interrupted",
  "cleanup-failed",
];

/** The controller notices a fault of the set-up within this time, since it probes every second. */
const NOTICE_MS = 2500;

function excuse(
  entries: readonly Entry[],
  ending: Ending | undefined,
  { calls, binding, seal, configuration }: Case,
): Cause | undefined {
  const { aborted, abortedMs = 0 } = seal ?? {};
  const endedMs = entries.find(({ kind }) => kind === "end")?.ms ?? Infinity;
  const overBefore = endedMs + NOTICE_MS < abortedMs && aborted?.code !== "artifact-changed";
  if (aborted && !HARMLESS.includes(aborted.code) && !overBefore) return aborted;
  // A stall that is too short to block the run can still use up a short deadline.
  const longestGap = Math.max((configuration.deadlines.wait * 1000) / 3, NOTICE_MS);
  for (const [index, entry] of entries.entries()) {
    if (entry.ms <= endedMs && entry.ms - (entries[index - 1] ?? entry).ms > longestGap) {
      return { code: "controller-stalled", reason: `No probe was recorded for a while before entry ${entry.seq}.` };
    }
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

export function findings(
  { id, rules }: ScenarioSpec,
  entries: readonly Entry[],
  ending: Ending | undefined,
  facts: Case,
): Map<string, Finding> {
  const { program, calls, visits } = facts;
  const cause = excuse(entries, ending, facts);
  return new Map(
    rules.map((rule) => {
      const finding = guarded(() =>
        rule.id === `${id}/completes`
          ? completes(entries, ending)
          : program.check(rule.id, { entries, calls, visits, validate, inflate }),
      );
      return [rule.id, finding.result === "fail" && cause ? { result: "blocked", ...cause } : finding];
    }),
  );
}
