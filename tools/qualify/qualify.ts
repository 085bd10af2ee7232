/** Proves that each rule passes on the good reference server, and fails with each of its wrong cases. */
import { mkdtempSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree } from "../../controller/state/remove.ts";
import { Blocked, causeOf } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Manifest } from "../../evidence-schema/manifest.ts";
import type { Qualification } from "../../evidence-schema/qualification.ts";
import type { RuleVerdict } from "../../evidence-schema/verdict.ts";
import { count } from "../../reports/text.ts";
import { selfApprove } from "../run/approval.ts";
import { rolesHere } from "../run/roles-here.ts";
import { run } from "../run/run.ts";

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

async function trial(
  request: QualifyRequest,
  home: string,
  only: readonly string[],
  faults: string[],
): Promise<RuleVerdict[]> {
  const { bundle, interrupt } = request;
  const authority = await selfApprove(bundle, CONFIGURATION, { only, sandboxed: request.sandboxed });
  const sandboxed = authority.manifest.scenarios.some(({ id, sandbox }) => sandbox && only.includes(id));
  const candidate = { kind: "reference", folder: request.reference, faults } as const;
  const own = mkdtempSync(join(home, "run-"));
  const places = { home: own, out: join(own, "evidence") };
  const { verdict } = await run({
    authority,
    candidate,
    sandboxed,
    ...places,
    jobs: 1,
    roles: rolesHere(authority),
    say: () => {},
    interrupt,
  });
  await removeTree(own);
  const [blocker] = verdict.blockers;
  const stall = verdict.blockers.find(({ code }) => code === "controller-stalled");
  if (stall) throw new Blocked(stall.code, stall.reason);
  if (blocker && (interrupt.aborted || verdict.scenarios.length === 0)) throw new Blocked(blocker.code, blocker.reason);
  return verdict.scenarios.flatMap(({ rules }) => rules);
}

/** The manifest that it gives has only the scenarios that were tried. */
export async function qualify(request: QualifyRequest): Promise<{ qualification: Qualification; tried: Manifest }> {
  const { manifest, scenarios: ids } = await selfApprove(request.bundle, CONFIGURATION, request);
  const scenarios = manifest.scenarios.filter(({ id }) => ids.includes(id));
  const faults = new Map<string, Set<string>>();
  for (const { id, rules } of scenarios) {
    for (const fault of rules.flatMap(({ wrongCases }) => wrongCases))
      faults.set(fault, new Set([...(faults.get(fault) ?? []), id]));
  }

  const home = mkdtempSync(join(tmpdir(), "assay-qualify-"));
  const qualification: Qualification = {
    format: "assay.qualification/1",
    bundle: sha256(request.bundle),
    good: {},
    faults: {},
  };
  try {
    request.say(`Playing ${count(ids.length, "scenario")} on the good reference server`);
    for (const { id, result } of await trial(request, home, ids, [])) qualification.good[id] = result;
    request.say(`Playing ${count(faults.size, "wrong case")}`);
    const all = [...faults.keys()].sort();
    for (const fault of all) qualification.faults[fault] = [];
    const play = async (fault: string): Promise<void> => {
      const rules = await trial(request, home, [...(faults.get(fault) ?? [])], [fault]);
      qualification.faults[fault] = rules.filter(({ result }) => result === "fail").map(({ id }) => id);
    };
    // Released clients take whole cores, and a stall says nothing of a rule. Those cases get the machine to themselves.
    const alone = all.filter((fault) => scenarios.some(({ id, client }) => client && faults.get(fault)?.has(id)));
    const waiting = all.filter((fault) => !alone.includes(fault));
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
    return { qualification, tried: { ...manifest, scenarios } };
  } finally {
    await removeTree(home);
  }
}
