/** One run, with all its roles on this machine. */
import { existsSync, mkdirSync } from "node:fs";
import { executeRun } from "../../controller/execute.ts";
import type { Dependencies, Plan } from "../../controller/plan.ts";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { causeOf } from "../../evidence-schema/blocked.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import { blockedVerdict, type Verdict, withAdvice } from "../../evidence-schema/verdict.ts";
import { storeBundle } from "../../platform/bundle-store.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { judgeAbandoned } from "../judge/abandoned.ts";
import type { Judged } from "../judge/judged.ts";
import { type LiveResults, startLiveResults } from "./live.ts";
import { planOf } from "./plan.ts";
import { preflight } from "./preflight.ts";
import type { RunRequest } from "./request.ts";
import { type Roles, roleProcesses } from "./roles.ts";

/** The loss of the signer blocks a pass. Any other verdict stands, unsigned, so that a failure still reaches the log. */
async function signed(verdict: Verdict, roles: Roles): ReturnType<Dependencies["judge"]> {
  try {
    return { verdict, envelope: await roles.sign(verdict) };
  } catch (error) {
    if (verdict.result !== "pass") return { verdict, envelope: undefined };
    return { verdict: { ...verdict, result: "blocked", blockers: [withAdvice(causeOf(error))] }, envelope: undefined };
  }
}

function dependenciesOf(
  { bundle, remote, say }: RunRequest,
  { approval, owner }: Plan,
  roles: Roles,
  live: LiveResults | undefined,
): Dependencies {
  const throwAwayOwner = approval.predicate.selfApproved ? publicPem(owner) : undefined;
  return {
    provider: roles.provider,
    issue(ticket) {
      roles.prepareJudge();
      live?.follow(ticket);
      return remote ? remote.issue({ ...ticket, owner: throwAwayOwner }) : roles.verify(ticket, owner);
    },
    failureToBailAt: live?.failureToBailAt,
    async judge(sealed) {
      live?.stopSoon();
      return signed(await roles.judge(sealed, { owners: [owner], bundle: () => bundle }), roles);
    },
    judgeAbandoned,
    say,
  };
}

async function runWith(request: RunRequest, roles: Roles): Promise<Judged> {
  // The other roles load their keys meanwhile.
  const refusals = await preflight(request);
  const plan = await planOf(request, await roles.publicKeys());
  if (refusals.length > 0) return { verdict: blockedVerdict(...refusals) };

  mkdirSync(plan.home, { recursive: true, mode: 0o700 });
  if (plan.out) makeEmptyFolder(plan.out);
  storeBundle(request.bundle, plan.home);
  // A single scenario's result is known no sooner than the verdict.
  const hasSeveral = plan.scenarios.length > 1;
  const live = request.live && hasSeveral ? startLiveResults(plan, request.live, request.say) : undefined;
  const dependencies = dependenciesOf(request, plan, roles, live);
  const { verdict, evidence } = await executeRun(plan, dependencies, request.interrupt).finally(live?.stop);
  const { storage } = new RunFolder(plan.home, plan.id);
  return { verdict, evidence, out: plan.out, storage: existsSync(storage) ? storage : undefined };
}

export function run(request: RunRequest, roles: Roles = roleProcesses(request)): Promise<Judged> {
  return runWith(request, roles).finally(roles.stop);
}
