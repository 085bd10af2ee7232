/** Makes scenarios of sequences. */
import { contract, HOLDS, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { launch } from "../launch.ts";
import { chatScenario } from "../rules.ts";
import { type Audit, audit } from "./audit.ts";
import { CAUSES, type CauseName } from "./causes.ts";
import { play } from "./play.ts";
import type { Sequence } from "./sequence.ts";

/** Enough to share a restart well, and few enough that a real server still answers in time. */
const SIDE_BY_SIDE = 16;

export function explored(id: string, sequence: Sequence, onAudit?: (audit: Audit) => void): Scenario {
  // The rules of one take are given the same entries, and share one walk through them.
  const audits = new WeakMap<object, Audit>();
  const auditOf = (record: Observed): Audit => {
    const made = audits.get(record.entries) ?? audit(record, sequence);
    if (!audits.has(record.entries)) onAudit?.(made);
    audits.set(record.entries, made);
    return made;
  };
  return chatScenario({
    id,
    title: sequence.steps.map((step) => step.do).join(", "),
    scope: "One sequence of steps, held against the model.",
    restarts: sequence.steps.some((step) => step.do === "restart"),
    cost: 0.03 * sequence.steps.length,
    drive: (stage) => play(stage, sequence),
    rules: Object.entries(CAUSES).map(([name, [promise]]) =>
      rule({
        name,
        promise,
        wrongCases: [],
        check: (record) => auditOf(record).failures.get(name as CauseName) ?? HOLDS,
      }),
    ),
  });
}

/** A contract of these sequences, as EXPLORE-1 and so on. Its `tried` fills, for each, as they are judged. */
export function search(sequences: readonly Sequence[]): ReturnType<typeof contract> & { tried: Audit["tried"][] } {
  const tried = sequences.map((): Audit["tried"] => []);
  const scenarios = sequences.map((each, index) =>
    explored(`EXPLORE-${index + 1}`, each, (made) => tried.splice(index, 1, made.tried)),
  );
  // Those that restart come last, so that they wait least and share their restarts.
  scenarios.sort((a, b) => Number(a.restarts) - Number(b.restarts));
  return {
    ...contract({
      name: "openhands-agent-server",
      version: "exploration",
      launch: { ...launch, maxRuns: SIDE_BY_SIDE },
      scenarios,
    }),
    tried,
  };
}
