/** Plays some sequences as one ordinary run. It is self-approved and in no attempt log, so it cannot be published. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as z from "zod";
import { loadBundle } from "../../contracts/kit/host.ts";
import { removeTree } from "../../controller/state/remove.ts";
import { Blocked, type BlockedCode } from "../../evidence-schema/blocked.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import type { RuleVerdict, Verdict } from "../../evidence-schema/verdict.ts";
import { home } from "../../platform/places.ts";
import type { RunRequest } from "../run/request.ts";
import type { Roles } from "../run/roles.ts";
import { rolesHere } from "../run/roles-here.ts";
import { run } from "../run/run.ts";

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
  /** The rules that failed, for each sequence in turn. Undefined for one that could not be judged. */
  readonly failures: readonly (RuleVerdict[] | undefined)[];
  /** For each sequence in turn. */
  readonly tried: readonly (readonly (readonly [step: string, state: string])[])[];
  /** Why the search cannot go on. What failed before that stands. */
  readonly obstacle: Blocked | undefined;
  /** How long the server took to start. */
  readonly startSeconds: number;
}

/** A busy moment, or the end of the time, costs the sequences that it fell on and no more. */
const PASSING: readonly BlockedCode[] = ["controller-stalled", "verifier-slow", "run-timeout", "not-observed"];

const Tried = z.object({ tried: z.array(z.array(z.tuple([z.string(), z.string()]))) });

/** The time counts from when the server is ready. It is kept out of the configuration, which a rerun takes over. */
function stoppedAfter(seconds: number, roles: Roles): Roles {
  const stop = async (): Promise<never> => {
    await setTimeout(seconds * 1000, undefined, { ref: false });
    throw new Blocked("run-timeout", "The time for the search was up.");
  };
  return { ...roles, verify: (ticket, owner) => Promise.race([roles.verify(ticket, owner), stop()]) };
}

/** The bundle has its sequences as EXPLORE-1 and so on. Those that have not ended after `seconds` are not judged. */
export async function playRound(
  bundle: Buffer,
  { configuration, secret = [], ...setting }: Setting,
  seconds: number,
): Promise<Round> {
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

  const unjudged = verdict.scenarios
    .flatMap(({ rules }) => rules)
    .flatMap(({ code, reason = "" }) => (code === "contract-error" ? [{ code, reason }] : []));
  const cause = [...verdict.blockers, ...unjudged].find(({ code }) => !PASSING.includes(code));
  const obstacle = cause && new Blocked(cause.code, cause.reason);
  const failures = parseBundle(bundle).manifest.scenarios.map((_, index) => {
    const rules = verdict.scenarios.find(({ id }) => id === `EXPLORE-${index + 1}`)?.rules ?? [];
    const failed = rules.filter(({ result }) => result === "fail");
    return failed.length > 0 || (rules.length > 0 && rules.every(({ result }) => result === "pass"))
      ? failed
      : undefined;
  });
  const start = verdict.stages?.find(({ stage }) => stage === "start");
  const { tried } = Tried.parse(loadBundle(bundle, sha256(bundle)).program);
  return {
    bundle,
    evidence,
    verdict,
    failures,
    tried,
    obstacle,
    startSeconds: start?.outcome === "ok" ? start.seconds : 0,
  };
}
