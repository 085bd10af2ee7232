/** Proves that each rule passes on the good reference server, and fails with each of its wrong cases. */
import { mkdtempSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree } from "../../controller/state/remove.ts";
import { Blocked, causeOf } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Manifest, ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { Qualification } from "../../evidence-schema/qualification.ts";
import type { RuleVerdict } from "../../evidence-schema/verdict.ts";
import { count } from "../../reports/text.ts";
import type { RunRequest } from "../run/request.ts";
import { rolesHere } from "../run/roles-here.ts";
import { run } from "../run/run.ts";
import { scenariosFor } from "../run/selection.ts";

export interface QualifyRequest {
  readonly bundle: Buffer;
  /** The folder of its reference server. */
  readonly reference: string;
  readonly only?: readonly string[] | undefined;
  readonly sandboxed: boolean;
  say(text: string): void;
  readonly interrupt: AbortSignal;
}

/** Many wrong cases are a silence that must be waited out, and the reference server answers in milliseconds. */
const CONFIGURATION = Configuration.parse({ deadlines: { wait: 6 } });

/** Plays these scenarios on the reference server with these faults, in a state folder of their own below `home`. */
async function trial(
  { bundle, reference, interrupt }: QualifyRequest,
  home: string,
  scenarios: readonly ScenarioSpec[],
  faults: string[],
): Promise<RuleVerdict[]> {
  const own = mkdtempSync(join(home, "run-"));
  const request: RunRequest = {
    bundle,
    configuration: CONFIGURATION,
    approver: { kind: "self" },
    candidate: { kind: "reference", folder: reference, faults },
    sandboxed: scenarios.some(({ sandbox }) => sandbox),
    only: scenarios.map(({ id }) => id),
    jobs: 1,
    home: own,
    out: null,
    say: () => {},
    interrupt,
  };
  const { verdict } = await run(request, rolesHere(request));
  await removeTree(own);
  const [blocker] = verdict.blockers;
  const stall = verdict.blockers.find(({ code }) => code === "controller-stalled");
  if (stall) throw new Blocked(stall.code, stall.reason);
  if (blocker && (interrupt.aborted || verdict.scenarios.length === 0)) throw new Blocked(blocker.code, blocker.reason);
  return verdict.scenarios.flatMap(({ rules }) => rules);
}

/** By fault, the rules that failed with it. */
async function tryWrongCases(
  request: QualifyRequest,
  home: string,
  scenarios: readonly ScenarioSpec[],
): Promise<Qualification["faults"]> {
  const wrongCasesOf = ({ rules }: ScenarioSpec): string[] => rules.flatMap(({ wrongCases }) => wrongCases);
  const scenariosWith = (fault: string): ScenarioSpec[] =>
    scenarios.filter((each) => wrongCasesOf(each).includes(fault));
  const faults = [...new Set(scenarios.flatMap(wrongCasesOf))].sort();
  request.say(`Playing ${count(faults.length, "wrong case")}`);
  const failed: Qualification["faults"] = Object.fromEntries(faults.map((fault) => [fault, []]));
  const play = async (fault: string): Promise<void> => {
    const rules = await trial(request, home, scenariosWith(fault), [fault]);
    failed[fault] = rules.filter(({ result }) => result === "fail").map(({ id }) => id);
  };

  // Released clients take whole cores, and a stall says nothing of a rule. Such cases get the machine to themselves.
  const alone = faults.filter((fault) => scenariosWith(fault).some(({ client }) => client));
  const waiting = faults.filter((fault) => !alone.includes(fault));
  const work = async (): Promise<void> => {
    for (let fault = waiting.shift(); fault; fault = waiting.shift()) {
      await play(fault).catch((error: unknown) => {
        if (causeOf(error).code !== "controller-stalled") throw error;
        alone.push(fault);
      });
    }
  };
  const outcomes = await Promise.allSettled(Array.from({ length: Math.min(availableParallelism() + 3, 8) }, work));
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  for (const fault of alone) await play(fault);
  return failed;
}

/** `tried` is the manifest with only the scenarios that were played, and `omitted` are the ids of the others. */
export async function qualify(
  request: QualifyRequest,
): Promise<{ qualification: Qualification; tried: Manifest; omitted: string[] }> {
  const { manifest, scenarios: ids } = scenariosFor(request);
  const scenarios = manifest.scenarios.filter(({ id }) => ids.includes(id));
  const omitted = manifest.scenarios.map(({ id }) => id).filter((id) => !ids.includes(id));
  const home = mkdtempSync(join(tmpdir(), "assay-qualify-"));
  try {
    request.say(`Playing ${count(ids.length, "scenario")} on the good reference server`);
    const good = await trial(request, home, scenarios, []);
    for (const { id, result, reason } of good) {
      if (result !== "pass") request.say(`${id} on the good reference server: ${reason}`);
    }
    const qualification: Qualification = {
      format: "assay.qualification/1",
      bundle: sha256(request.bundle),
      good: Object.fromEntries(good.map(({ id, result }) => [id, result])),
      faults: await tryWrongCases(request, home, scenarios),
    };
    return { qualification, tried: { ...manifest, scenarios }, omitted };
  } finally {
    await removeTree(home);
  }
}
