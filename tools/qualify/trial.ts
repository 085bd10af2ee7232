/** One run of a qualification. It is self-approved, has a state folder of its own, and leaves no evidence behind. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree } from "../../controller/state/remove.ts";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { type CandidateSpec, describeCandidate } from "../../evidence-schema/candidate.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import type { ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { Blocker, RuleVerdict } from "../../evidence-schema/verdict.ts";
import { outranksFailure } from "../../judge/blame.ts";
import { checkChain } from "../../judge/chain.ts";
import type { RunRequest } from "../run/request.ts";
import { rolesHere } from "../run/roles-here.ts";
import { run } from "../run/run.ts";

/** What all trials of a qualification share. `configuration` is for real servers. */
export type TrialTerms = Pick<
  RunRequest,
  "bundle" | "configuration" | "sandboxed" | "say" | "interrupt" | "providerListen" | "providerUrl"
>;

export interface Trial {
  readonly scenarios: readonly ScenarioSpec[];
  readonly rules: ReadonlyMap<string, RuleVerdict>;
  readonly evidence: Evidence;
  readonly seed: string;
  readonly configuration: Configuration;
}

/** Many faults are a silence that must be waited out, and the reference server answers in milliseconds. */
const FOR_REFERENCE = Configuration.parse({ deadlines: { wait: 6 } });

function requestOf(
  terms: TrialTerms,
  candidate: CandidateSpec,
  scenarios: readonly ScenarioSpec[],
  home: string,
): RunRequest {
  const { bundle, interrupt, configuration, sandboxed, providerListen, providerUrl, say } = terms;
  const only = scenarios.map(({ id }) => id);
  const common = { bundle, interrupt, candidate, only, home, out: null, approver: { kind: "self" } } as const;
  if (candidate.kind !== "reference") return { ...common, configuration, sandboxed, providerListen, providerUrl, say };
  const needsSandbox = scenarios.some(({ sandbox }) => sandbox);
  return { ...common, configuration: FOR_REFERENCE, sandboxed: needsSandbox, jobs: 1, say: () => {} };
}

async function seedOf(evidence: Evidence): Promise<string> {
  const owner = parsePublicKey(String(evidence.get(FILES.ownerKey)));
  return (await checkChain(evidence, [owner])).binding?.predicate.seed ?? "";
}

/** Throws `Blocked` if the set-up kept the run from saying anything of the rules. */
export async function trial(
  terms: TrialTerms,
  candidate: CandidateSpec,
  scenarios: readonly ScenarioSpec[],
): Promise<Trial> {
  const isReference = candidate.kind === "reference";
  const name = describeCandidate(candidate);
  const home = mkdtempSync(join(tmpdir(), "assay-qualify-"));
  const request = requestOf(terms, candidate, scenarios, home);
  const running = isReference ? run(request, rolesHere(request)) : run(request);
  const { verdict, evidence } = await running.finally(() => removeTree(home));

  const wasPlayed = verdict.scenarios.some(({ rules }) => rules.some(({ code }) => code !== "not-observed"));
  const saysNothing = terms.interrupt.aborted || verdict.scenarios.length === 0;
  const spoils = (blocker: Blocker): boolean => {
    if (saysNothing || blocker.code === "controller-stalled") return true;
    return !isReference && (!wasPlayed || outranksFailure(blocker));
  };
  const blocker = verdict.blockers.find(spoils);
  if (blocker) throw new Blocked(blocker.code, isReference ? blocker.reason : `With ${name}: ${blocker.reason}`);
  if (!evidence) throw new Blocked("internal-error", `The run of ${name} left no evidence.`);
  const rules = new Map(verdict.scenarios.flatMap((scenario) => scenario.rules).map((rule) => [rule.id, rule]));
  return { scenarios, rules, evidence, seed: await seedOf(evidence), configuration: request.configuration };
}
