/** From a record to a finding for each rule. It reads the record once, and judges all that comes before a flaw. */
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import type { Configuration } from "../evidence-schema/configuration.ts";
import type { RuleStatus, ScenarioSpec } from "../evidence-schema/manifest.ts";
import { type Entry, scenarioOf } from "../evidence-schema/record.ts";
import type { Abort, Binding, Seal, Signed } from "../evidence-schema/statements.ts";
import type { Finding } from "../evidence-schema/verdict.ts";
import type { SetupCause } from "./blame.ts";
import { outcomesOf, type Rules } from "./findings.ts";
import { Plays } from "./plays.ts";
import { checkBeginnings, checkCalls, checkRestarts, checkSequence } from "./record.ts";
import { Replay } from "./replay.ts";
import { Results } from "./results.ts";
import { type Circumstances, setupCausesOf } from "./setup-causes.ts";

export interface RecordedRun extends Rules {
  /** Some entries at a time. */
  readonly record: AsyncIterable<readonly Entry[]> | Iterable<readonly Entry[]>;
  readonly binding: Signed<Binding>;
  /** Absent if the controller died first. */
  readonly seal: Seal | undefined;
  /** What had ended the run early, if the controller died after that and before the seal. */
  readonly unsealedAbort?: Abort | undefined;
  readonly configuration: Configuration;
  /** Those that the binding names. */
  readonly scenarios: readonly ScenarioSpec[];
  readonly statuses: Readonly<Record<string, RuleStatus>>;
  /** The first clock, or the like, that the contract's code has read so far. */
  readonly unrepeatableUse?: () => string | undefined;
  /**
   * Only for a preview, and never for a verdict. The entries of these scenarios are checked, but not replayed or judged.
   * `causes` is the trouble in the set-up that their replay would have shown.
   */
  readonly setAside?: { readonly scenarios: ReadonlySet<string | null>; readonly causes: readonly SetupCause[] };
  /**
   * Only for following a record that is still being written, and never for a verdict. Each play is then judged at its
   * `end`, without the probe and the model calls that may follow.
   */
  readonly onScenarioEnd?: (scenario: string, findings: ReadonlyMap<string, Finding>) => void;
}

export interface Evaluation {
  /** By rule. */
  readonly findings: ReadonlyMap<string, Finding>;
  /** Why the record cannot be trusted to its end. */
  readonly flaws: readonly Cause[];
}

/** `atMs` is absent from a seal of version 0.1.0. */
function abortOf({ seal, unsealedAbort }: RecordedRun): (Cause & { atMs?: number | undefined }) | undefined {
  if (!seal) return unsealedAbort;
  return seal.aborted ? { ...seal.aborted, atMs: seal.abortedMs } : undefined;
}

export async function evaluate(run: RecordedRun): Promise<Evaluation> {
  const { binding, seal, configuration, calls, visits, scenarios } = run;
  const circumstances = (): Circumstances => ({
    waitMs: configuration.deadlines.wait * 1000,
    routeUnproven: binding.predicate.probes === "outside" && calls.length === 0,
  });
  const checks = [checkSequence(seal), checkRestarts(), checkCalls(calls), checkBeginnings(binding)];
  const replay = new Replay(run.program, binding.predicate.seed, configuration, run.unrepeatableUse);
  const results = new Results(scenarios, run.statuses);
  const plays = new Plays(
    [...calls, ...visits],
    (begin) => replay.progressOf(begin),
    (play) => {
      const scenario = scenarios.find(({ id }) => id === play.begin.scenario) as ScenarioSpec;
      const setupCauses = [...setupCausesOf(play, circumstances()), ...(run.setAside?.causes ?? [])];
      results.addPlay(play, outcomesOf(scenario, play, run), setupCauses);
    },
  );

  const abort = abortOf(run);
  // After an abort the gateway records no more of the server's answers, so their absence means nothing.
  const lastMs = abort?.atMs ?? Infinity;
  const flaws: Cause[] = [];
  try {
    for await (const entries of run.record) {
      for (const entry of entries) {
        for (const check of checks) check.next(entry);
        if (run.setAside?.scenarios.has(scenarioOf(entry))) continue;
        if (entry.ms > lastMs || !replay.admits(entry)) continue;
        results.addEntry(entry);
        plays.add(entry);
        const moving = replay.feed(entry);
        if (moving) await moving;
        if (run.onScenarioEnd && entry.kind === "end") {
          plays.close(entry.scenario);
          run.onScenarioEnd(entry.scenario, results.findingsSoFar(entry.scenario));
        }
      }
    }
    for (const check of checks) check.end?.();
  } catch (error) {
    flaws.push(causeOf(error));
  }
  plays.closeAll();
  if (replay.cutBy) flaws.push(replay.cutBy);

  // A verifier whose steps were wrong, or went unchecked, can cause an abort at will, as by filling the disk.
  if (!abort || replay.hasUntrustedAction) return { findings: results.findings(undefined), flaws };
  // An abort with no time may have come first.
  return { findings: results.findings({ ...abort, atMs: abort.atMs ?? 0 }), flaws };
}
