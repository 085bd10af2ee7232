/** Gathers the one view of a controller from its log, its queue and its last word from GitHub. */
import type { Cause } from "../../evidence-schema/blocked.ts";
import { flawsAmong, gapsByAnyKey } from "../../evidence-schema/gaps.ts";
import { expiryOf } from "../../evidence-schema/in-force.ts";
import { type Approval, type Signed, unverifiedApproval } from "../../evidence-schema/statements.ts";
import { withAdvice } from "../../evidence-schema/verdict.ts";
import {
  type Activity,
  type GatedChange,
  gatedUnder,
  progressOf,
  runsAbout,
  stateOf,
} from "../../github/change-state.ts";
import type { LogView } from "../../platform/log/view.ts";
import type { Calendar } from "../../service/api/calendar.ts";
import type { ControllerState } from "../../service/api/formats.ts";
import type { Overview } from "../../service/api/overview.ts";
import type { LocalRecords } from "../runs/local-records.ts";
import { daysAndRules, reasonsIn } from "./days.ts";

const EXPIRY_WARNING_MS = 14 * 86_400_000;

export interface Sources extends Pick<Overview, "service" | "retention"> {
  readonly log: LogView;
  readonly controller: ControllerState;
  readonly approval: Signed<Approval> | undefined;
  readonly calendar: Calendar;
  readonly gated: readonly GatedChange[];
  readonly activity: Activity;
  /** What the service knows to be wrong with itself. */
  readonly troubles: readonly Cause[];
}

type ChangeView = Overview["changes"][number];

function viewOf({ change, target }: GatedChange, { activity, controller }: Sources): ChangeView {
  const { pull, inMergeQueue, head } = change;
  const about = { pull, inMergeQueue, head };
  const state = stateOf(target, activity);
  const decided = state.runs.findLast(({ ended }) => ended && ended.result !== "blocked");
  const failed = state.runs.findLast((run) => run.failed.length > 0);
  if (decided?.ended?.result === "fail") return { ...about, state: "fail", run: decided.run, why: reasonsIn(decided) };
  if (decided)
    return { ...about, state: failed ? "flaky" : "pass", run: decided.run, why: failed ? reasonsIn(failed) : [] };
  const progress = progressOf(state);
  switch (progress.kind) {
    case "untried":
      return { ...about, state: !inMergeQueue && controller.gate?.held.includes(pull) ? "held" : "queued", why: [] };
    case "queued":
    case "running":
      return { ...about, state: progress.kind, run: state.latestJob?.id, why: [] };
    case "refused":
      return { ...about, state: "blocked", why: progress.causes.map(({ code }) => code) };
    case "tried":
      return { ...about, state: "blocked", run: progress.lastTry.run, why: reasonsIn(progress.lastTry) };
  }
}

function approvalTrouble(approval: Signed<Approval> | undefined, now: number): Cause | undefined {
  if (!approval) return undefined;
  const { version, notAfter } = approval.predicate;
  const expiresSoon = Date.parse(notAfter) - now < EXPIRY_WARNING_MS;
  const warning: Cause = { code: "approval-expired", reason: `Approval ${version} holds only until ${notAfter}.` };
  return expiryOf(approval, new Date(now)) ?? (expiresSoon ? warning : undefined);
}

function dayTrouble(today: Overview["days"][number] | undefined): Cause | undefined {
  if (today?.result === "missed") return { code: "run-missed", reason: `The run of ${today.day} has not come.` };
  if (today?.result !== "blocked") return undefined;
  return { code: "run-missed", reason: `The run of ${today.day} was blocked: ${today.why.join(", ")}.` };
}

export async function overviewOf(sources: Sources, now = Date.now()): Promise<Overview> {
  const { log, controller, approval, calendar, service, retention } = sources;
  const { disk } = controller;
  const gaps = await gapsByAnyKey(controller.gaps);
  const { days, rules } = daysAndRules(log, approval?.predicate, calendar, now);
  const lowDisk: Cause = { code: "disk-low", reason: `Only ${(disk.free / 2 ** 30).toFixed(1)} GiB of disk are left.` };
  const troubles = [
    ...flawsAmong(log.breaks, gaps),
    approvalTrouble(approval, now),
    controller.gate?.trouble,
    dayTrouble(days.at(-1)),
    disk.low ? lowDisk : undefined,
    ...sources.troubles,
  ];
  const { version = 0, repository = null, notAfter = "" } = approval?.predicate ?? {};
  return {
    format: "assay.overview/1",
    at: new Date(now).toISOString(),
    troubles: troubles.flatMap((cause) => (cause ? withAdvice(cause) : [])),
    approval: approval ? { version, repository, notAfter } : null,
    schedule: calendar.schedule,
    days,
    rules,
    changes: sources.gated.map((gated) => viewOf(gated, sources)),
    jobs: controller.jobs.filter(({ state }) => state !== "ended"),
    service,
    disk,
    retention,
    gaps: gaps.map(({ at, reason }) => ({ at, reason })),
  };
}

/** For a state folder with no service to ask, such as a workflow's records. `given` is the owner's current approval. */
export async function overviewOfFolder(
  records: LocalRecords,
  given: Signed<Approval> | undefined,
  shown: Pick<Sources, "calendar" | "retention">,
): Promise<Overview> {
  const controller = await records.state();
  const log = await records.log.read();
  const approval = controller.approval ? unverifiedApproval(controller.approval) : given;
  const changes = records.workflowPlan()?.changes ?? [];
  const activity = { runs: runsAbout(changes, log), jobs: [] };
  const gated = approval ? changes.map((change) => gatedUnder(approval, change, activity)) : [];
  return overviewOf({ ...shown, log, controller, approval, gated, activity, service: null, troubles: [] });
}
