/** Finds the scenarios of an edited contract that an old record lacks, or whose `drive` no longer takes the recorded steps. */
import type { Contract } from "../../contracts/kit/host.ts";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { type Action, type Entry, isAction, scenarioOf } from "../../evidence-schema/record.ts";
import type { SetupCause } from "../../judge/blame.ts";
import type { RecordedRun } from "../../judge/evaluate.ts";
import { type Progress, Replay } from "../../judge/replay.ts";

function describeStep({ kind, label }: Pick<Action, "kind" | "label">): string {
  return kind === "end" ? "the scenario's end" : `the step "${label}" (${kind})`;
}

/** What the edited `drive` does in place of the recorded step. */
function describeInstead(recorded: Action, { steps, ending }: Progress): string {
  const taken = steps.find(({ step }) => step === recorded.step);
  if (!taken) return "is still waiting";
  const finding = taken.kind === "end" ? ending?.finding : undefined;
  if (finding?.result === "blocked") return `stops: ${finding.reason}`;
  if (finding?.result === "fail") return `stops, since it expected ${finding.expected} and found ${finding.found}`;
  if (finding) return "ends";
  const isSameStep = taken.kind === recorded.kind && taken.label === recorded.label;
  return isSameStep ? "takes that step with other content" : `takes ${describeStep(taken)}`;
}

function describeMisfit(recorded: Entry & Action, progress: Progress, unrepeatableUse: string | undefined): string {
  const where = `At entry ${recorded.seq} the record has ${describeStep(recorded)}`;
  const warning = unrepeatableUse ? `The contract uses ${unrepeatableUse}, which differs in each play. ` : "";
  const instead = describeInstead(recorded, progress).replace(/\.$/, "");
  return `${warning}Its drive no longer fits the record. ${where}, where drive now ${instead}.`;
}

/** The entries up to the first that cannot be read. The pass that applies the rules reports that entry. */
async function* readablePart(record: RecordedRun["record"]): AsyncGenerator<readonly Entry[]> {
  try {
    yield* record;
  } catch (error) {
    if (!(error instanceof Blocked)) throw error;
  }
}

export interface Misfits {
  /** By scenario, why it needs a new run. */
  readonly reasons: Map<string, string>;
  /** A step that comes late may show that the old run's verifier lagged, which can explain later failures. */
  readonly causes: SetupCause[];
}

export async function findMisfits(
  { manifest, program, unrepeatableUse }: Contract,
  { record, binding, configuration, seal, unsealedAbort }: Omit<RecordedRun, "program" | "scenarios" | "statuses">,
): Promise<Misfits> {
  const { lag } = configuration.deadlines;
  const lastMs = seal?.abortedMs ?? unsealedAbort?.atMs ?? Infinity;
  const scenarios = manifest.scenarios.map(({ id }) => id);
  // A replay ends at its first wrong step, so each play has a replay of its own.
  const underWay = new Map<string, { replay: Replay; progress: Progress }>();
  const begun = new Set<string>();
  const { reasons, causes }: Misfits = { reasons: new Map(), causes: [] };

  const noteLateStep = (entry: Entry, scenario: string): void => {
    const late = `At entry ${entry.seq} a step of ${scenario} is over ${lag} s late.`;
    const reason = `${late} Either its drive now waits less, or the old run lagged.`;
    reasons.set(scenario, reason);
    causes.push({ code: "verifier-slow", reason, atMs: entry.ms - lag * 1000 });
  };
  const offer = async (entry: Entry, scenario: string): Promise<void> => {
    const play = underWay.get(scenario);
    if (!play) return;
    const fits = play.replay.admits(entry);
    if (fits) await play.replay.feed(entry);
    if (!fits || entry.kind === "end") underWay.delete(scenario);
    // A stalled controller also ends a replay. That is no misfit, and the pass that applies the rules reports it.
    const code = play.replay.cutBy?.code;
    if (code === "verifier-slow") noteLateStep(entry, scenario);
    if (code === "verifier-deviated" && isAction(entry))
      reasons.set(scenario, describeMisfit(entry, play.progress, unrepeatableUse()));
  };

  for await (const entries of readablePart(record)) {
    for (const entry of entries.filter(({ ms }) => ms <= lastMs)) {
      if (entry.kind === "begin" && scenarios.includes(entry.scenario) && !reasons.has(entry.scenario)) {
        const replay = new Replay(program, binding.predicate.seed, configuration);
        underWay.set(entry.scenario, { replay, progress: replay.progressOf(entry) });
        begun.add(entry.scenario);
      }
      const owner = scenarioOf(entry);
      for (const scenario of owner === null ? underWay.keys() : [owner]) await offer(entry, scenario);
    }
  }
  for (const scenario of scenarios) if (!begun.has(scenario)) reasons.set(scenario, "It is not in the record.");
  return { reasons, causes };
}
