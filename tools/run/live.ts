/**
 * Each scenario's result as it ends. The follower works it out in a process of its own, from the files that the
 * controller writes anyway. No role waits for the follower or shares its state, so it cannot change a verdict.
 */
import { writeFileSync } from "node:fs";
import { constants, getPriority, setPriority } from "node:os";
import { join } from "node:path";
import type { Dependencies, Plan } from "../../controller/plan.ts";
import { RunFolder } from "../../controller/state/run-folder.ts";
import { messageOf } from "../../evidence-schema/blocked.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import type { Ticket } from "../../evidence-schema/ticket.ts";
import { ScenarioVerdict } from "../../evidence-schema/verdict.ts";
import { stored } from "../../platform/bundle-store.ts";
import { FOLLOWED_FILES } from "../judge/growing-evidence.ts";
import type { RunToFollow } from "../judge/messages.ts";
import { startProgram } from "../roles/process.ts";
import type { LiveRequest } from "./request.ts";

export interface LiveResults extends Pick<Dependencies, "failureToBailAt"> {
  /** Is called as the scenarios begin. */
  follow(ticket: Ticket): void;
  /** Is called once the run is sealed. A follower that lags far behind would then only compete with the judge. */
  stopSoon(): void;
  stop(): Promise<void>;
}

/** Enough for the last scenario's result, if the follower has kept up. */
const GRACE_MS = 500;

/** On a busy machine, the server and the verifier get the cores before this process does. */
function lowerPriority(pid: number): void {
  try {
    const niceness = Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL);
    setPriority(pid, niceness);
    // Each role has a session of its own, and Linux may share the cores among sessions first. This is that session's niceness.
    if (process.platform === "linux") writeFileSync(`/proc/${pid}/autogroup`, String(niceness));
  } catch {
    // The follower works at any priority.
  }
}

/** The plan's bundle must be in the store. */
export function startLiveResults(plan: Plan, { show, bail }: LiveRequest, say: Dependencies["say"]): LiveResults {
  const { rules: statuses, bundle: digest } = plan.approval.predicate;
  const bundle = stored(digest, plan.home);
  const folder = new RunFolder(plan.home, plan.id).evidence;
  const mayRead = [bundle, ...FOLLOWED_FILES.map((name) => join(folder, name))];
  const { child, ended, stop } = startProgram("follower", ["ignore", "ignore", "pipe", "ipc"], { mayRead });
  // With --bail, each moment by which the follower lags is one by which the run goes on in vain.
  if (child.pid !== undefined && !bail) lowerPriority(child.pid);

  let isWanted = true;
  const dismiss = (): Promise<void> => {
    isWanted = false;
    return stop();
  };
  ended.catch((error: unknown) => {
    const loss = bail
      ? "No more results are shown before the end, and --bail cannot stop the run."
      : "No more results are shown before the end.";
    if (isWanted) say(`${loss} ${messageOf(error)}`);
  });

  let bailAt = (_rule: string): void => {};
  const firstFailure = new Promise<string>((resolve) => {
    bailAt = resolve;
  });
  child.on("message", (message) => {
    // A bundle's code runs in the follower's process, and can send anything.
    const { data: scenario } = ScenarioVerdict.safeParse(message);
    if (!scenario) return;
    show(scenario);
    const failure = scenario.rules.find(({ id, result }) => result === "fail" && statuses[id] === "required");
    if (failure) bailAt(failure.id);
  });

  return {
    failureToBailAt: bail ? firstFailure : undefined,
    follow({ approval, binding }) {
      const run: RunToFollow = { owner: publicPem(plan.owner), approval, binding, bundle, folder };
      // A message to a process that has ended is not sent, and `ended` says why.
      if (child.connected) child.send(run, () => {});
    },
    stopSoon: () => void setTimeout(dismiss, GRACE_MS).unref(),
    stop: dismiss,
  };
}
