/**
 * Plays some sequences as one ordinary run. The run is self-approved and in no attempt log, so it cannot be published.
 */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { removeTree } from "../../controller/state/remove.ts";
import { Blocked, type BlockedCode } from "../../evidence-schema/blocked.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import { home } from "../../platform/places.ts";
import type { RunRequest } from "../run/request.ts";
import type { Roles } from "../run/roles.ts";
import { rolesHere } from "../run/roles-here.ts";
import { run } from "../run/run.ts";
import type { Explorer, Outcome } from "./explorer.ts";
import { playsIn } from "./plays.ts";

export interface Setting
  extends Pick<
    RunRequest,
    "candidate" | "sandboxed" | "jobs" | "providerListen" | "providerUrl" | "secret" | "interrupt"
  > {
  readonly configuration: Configuration;
}

export interface Round {
  readonly bundle: Buffer;
  readonly evidence: Evidence;
  readonly verdict: Verdict;
  /** For each sequence in turn. Undefined for a sequence that could not be judged. */
  readonly outcomes: readonly (Outcome | undefined)[];
  /** Why the search cannot go on. What failed before that stands. */
  readonly obstacle: Blocked | undefined;
  /** How long the server took to start. */
  readonly startSeconds: number;
}

/** A busy moment, or the end of the time, costs only the sequences that were under way. The search goes on. */
const TEMPORARY: readonly BlockedCode[] = ["controller-stalled", "verifier-slow", "run-timeout", "not-observed"];

/**
 * The time counts from when the server is ready.
 * The limit is kept out of the configuration, since a rerun uses the same configuration.
 */
function stoppedAfter(seconds: number, roles: Roles): Roles {
  const stop = async (): Promise<never> => {
    await setTimeout(seconds * 1000, undefined, { ref: false });
    throw new Blocked("run-timeout", "The time for the search was up.");
  };
  return { ...roles, verify: (ticket, owner) => Promise.race([roles.verify(ticket, owner), stop()]) };
}

function obstacleIn({ blockers, scenarios }: Verdict): Blocked | undefined {
  const blocker = blockers.find(({ code }) => !TEMPORARY.includes(code));
  if (blocker) return new Blocked(blocker.code, blocker.reason);
  // A verdict that has a failure lists no blockers for its rules.
  const faultyRule = scenarios.flatMap(({ rules }) => rules).find(({ code }) => code === "contract-error");
  return faultyRule ? new Blocked("contract-error", faultyRule.reason ?? "") : undefined;
}

async function outcomesOf<Sequence>(
  explorer: Explorer<Sequence>,
  sequences: readonly Sequence[],
  verdict: Verdict,
  evidence: Evidence,
): Promise<Round["outcomes"]> {
  const plays = await playsIn(evidence);
  return sequences.map((sequence, index) => {
    const id = explorer.scenarioId(index);
    const rules = verdict.scenarios.find((scenario) => scenario.id === id)?.rules ?? [];
    const failed = rules.filter(({ result }) => result === "fail");
    const allPassed = rules.length > 0 && rules.every(({ result }) => result === "pass");
    if (failed.length === 0 && !allPassed) return undefined;
    return explorer.interpret(sequence, plays.get(id) ?? [], failed);
  });
}

/** A sequence that has not ended after `seconds` is not judged. */
export async function playRound<Sequence>(
  explorer: Explorer<Sequence>,
  sequences: readonly Sequence[],
  { configuration, secret = [], ...setting }: Setting,
  seconds: number,
): Promise<Round> {
  const bundle = explorer.bundleOf(sequences);
  const scratch = mkdtempSync(join(tmpdir(), "assay-explore-"));
  const request: RunRequest = {
    ...setting,
    bundle,
    configuration,
    approver: { kind: "self" },
    home: scratch,
    out: null,
    secret: [...secret, home()],
    say: () => {},
  };
  const roles = stoppedAfter(Math.min(seconds, configuration.deadlines.run), rolesHere(request));
  const { verdict, evidence = new Map() } = await run(request, roles).finally(() => removeTree(scratch));

  const start = verdict.stages?.find(({ stage }) => stage === "start");
  return {
    bundle,
    evidence,
    verdict,
    outcomes: await outcomesOf(explorer, sequences, verdict, evidence),
    obstacle: obstacleIn(verdict),
    startSeconds: start?.outcome === "ok" ? start.seconds : 0,
  };
}
