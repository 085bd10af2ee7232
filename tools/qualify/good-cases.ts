/** Plays the good servers, each once, and finds each rule's good case in their records. */
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { describeCandidate } from "../../evidence-schema/candidate.ts";
import type { RuleSpec, ScenarioSpec } from "../../evidence-schema/manifest.ts";
import type { Edit } from "../../evidence-schema/wrong-cases.ts";
import { count } from "../../reports/text.ts";
import { type EditOutcome, editorOf, type TryEdits } from "./edits.ts";
import { faultsNamedBy } from "./faults.ts";
import { type Trial, type TrialTerms, trial } from "./trial.ts";

export interface GoodServers {
  /** The folder of the contract's reference server, if it has one. */
  readonly reference: string | undefined;
  /** The real server that the user named. It is played with every scenario. */
  readonly named: CandidateSpec | undefined;
  /** The contract's own choice of a real server. It is played with the scenarios that the reference server lacks. */
  readonly goodRelease: string | undefined;
}

interface Played extends Pick<Trial, "rules"> {
  /** The server, for a message. */
  readonly name: string;
  readonly tryEdits: TryEdits;
}

/** Each is absent if no scenario needs it. */
export interface GoodRuns {
  readonly real: Played | undefined;
  readonly reference: Played | undefined;
}

export interface GoodCase extends EditOutcome {
  /** Whether the real server breaks the rule, so that the good case had to come from elsewhere. */
  readonly isBrokenByCandidate: boolean;
  /** Applies further edits to the good case. */
  tryEdits(edits: readonly Edit[]): Promise<EditOutcome>;
}

export function isOnReference({ realOnly }: ScenarioSpec, { reference }: GoodServers): boolean {
  return reference !== undefined && !realOnly;
}

async function play(
  terms: TrialTerms,
  server: CandidateSpec,
  scenarios: readonly ScenarioSpec[],
): Promise<Played | undefined> {
  if (scenarios.length === 0) return undefined;
  const name = server.kind === "reference" ? "the good reference server" : describeCandidate(server);
  terms.say(`Playing ${count(scenarios.length, "scenario")} on ${name}`);
  const played = await trial(terms, server, scenarios);
  return { name, rules: played.rules, tryEdits: await editorOf(terms.bundle, played) };
}

export async function playGoodServers(
  terms: TrialTerms,
  servers: GoodServers,
  scenarios: readonly ScenarioSpec[],
): Promise<GoodRuns> {
  const { reference, named, goodRelease } = servers;
  const forReal = scenarios.filter((each) => named !== undefined || !isOnReference(each, servers));
  const real: CandidateSpec | undefined =
    named ?? (goodRelease ? { kind: "release", version: goodRelease } : undefined);
  const [first] = forReal;
  if (first && !real) {
    const advice =
      "Name a good server, as with --release VERSION or --command 'YOUR_SERVER --port {port}', or give the contract a `goodRelease`.";
    throw new UsageError(`No reference server can play ${first.id}, and its rules need a good record. ${advice}`);
  }
  // A fault proves a rule only if the rule holds on the same server without that fault.
  const needsReference = (scenario: ScenarioSpec): boolean =>
    !forReal.includes(scenario) || faultsNamedBy(scenario).length > 0;
  const forReference = scenarios.filter((each) => isOnReference(each, servers) && needsReference(each));
  return {
    real: real && (await play(terms, real, forReal)),
    reference: reference
      ? await play(terms, { kind: "reference", folder: reference, faults: [] }, forReference)
      : undefined,
  };
}

async function caseIn(
  { name, rules, tryEdits }: Played,
  { id, goodCase }: RuleSpec,
): Promise<Omit<GoodCase, "isBrokenByCandidate">> {
  const { result = "blocked", reason } = rules.get(id) ?? {};
  const mends = result === "fail" ? (goodCase ?? []) : [];
  const outcome = mends.length > 0 ? await tryEdits(id, mends) : { result, reason };
  const where = mends.length > 0 ? `the record of ${name}, with its goodCase` : name;
  return {
    result: outcome.result,
    reason: outcome.reason && `${id} on ${where}: ${outcome.reason}`,
    async tryEdits(edits) {
      // A rule that fails in the simulation with no edit would seem to be proven by any edit.
      const unedited = await tryEdits(id, mends);
      if (unedited.result === "pass") return tryEdits(id, [...mends, ...edits]);
      return { result: "blocked", reason: "The rule does not hold on the record without that edit." };
    },
  };
}

/** A rule must hold on each good server that played it. Only a proposed rule may take its good case from the reference server alone. */
export async function goodCaseOf(rule: RuleSpec, { real, reference }: GoodRuns): Promise<GoodCase> {
  const onReal = real?.rules.has(rule.id) ? await caseIn(real, rule) : undefined;
  // A good case mends only the real record. A fault would prove nothing on a reference server that needs mending.
  const onReference = reference?.rules.has(rule.id)
    ? await caseIn(reference, { ...rule, goodCase: undefined })
    : undefined;
  const failsOnReal = real?.rules.get(rule.id)?.result === "fail";
  const isKnownFault = failsOnReal && rule.status === "proposed" && !rule.goodCase && onReference !== undefined;
  const cases = [isKnownFault ? undefined : onReal, onReference].filter((each) => each !== undefined);
  const chosen = cases.find(({ result }) => result !== "pass") ?? cases[0];
  if (!chosen) throw new Error(`${rule.id} was played on no server`);
  return { ...chosen, isBrokenByCandidate: failsOnReal && chosen.result === "pass" };
}
