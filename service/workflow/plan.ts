/** The workflow's first job: lists the runs that are needed now, in the order in which a host's workers would take them. */

import { newRunId } from "../../tools/run/plan.ts";
import type { Calendar } from "../api/calendar.ts";
import type { Job } from "../api/formats.ts";
import type { PlannedRun, WorkflowPlan } from "../api/plan.ts";
import { Gate, type GateRequest } from "../gate.ts";
import type { NewJob } from "../jobs.ts";
import type { GateSettings } from "../settings.ts";

export interface PlanRequest {
  readonly settings: GateSettings;
  readonly gate: GateRequest | undefined;
  readonly calendar: Calendar;
  /** The most runs in the plan. */
  readonly workers: number;
  /** Whether to run the day again. */
  readonly daily: boolean;
  /** A pull request that an operator asks for. */
  readonly pull: number | undefined;
}

/** GitHub drops some scheduled workflows. So each one looks whether the day has had its run. */
async function isDayDue({ settings, calendar }: PlanRequest): Promise<boolean> {
  const now = Date.now();
  const today = calendar.nameOfDay(calendar.dayStartAt(now));
  const runs = (await settings.records.log.read()).select({ daily: { days: 1, now } });
  return !runs.some(({ began, at }) => began.daily && calendar.dayOf(Date.parse(at)) >= today);
}

function queued(job: NewJob): Job {
  return {
    queuedAt: new Date().toISOString(),
    only: [],
    blockers: [],
    archive: null,
    ...job,
    id: newRunId(),
    state: "queued",
  };
}

async function gateRuns(gate: Gate, pull: number | undefined, room: number): Promise<PlannedRun[]> {
  await gate.poll([]);
  let jobs = pull === undefined ? [] : [queued(await gate.permit(pull, []))];
  while (jobs.length < room) {
    const next = await gate.nextJob(jobs);
    if (!next) break;
    jobs = [...jobs, queued(next)];
  }
  return jobs.flatMap(({ id, candidate, gate: of }) =>
    candidate.kind === "commit" ? { id, ref: candidate.ref, base: candidate.base, pull: of?.pull, daily: false } : [],
  );
}

export async function planWorkflow(request: PlanRequest): Promise<WorkflowPlan> {
  const { settings, workers, pull } = request;
  const runs: PlannedRun[] = [];
  if (request.daily || (await isDayDue(request)))
    runs.push({ id: newRunId(), ref: `refs/heads/${settings.follow}`, daily: true });
  const gate = request.gate && (await Gate.open(settings, request.gate));
  if (gate) runs.push(...(await gateRuns(gate, pull, workers - runs.length)));
  return { format: "assay.plan/1", runs, gate: gate?.status(), changes: gate?.openChanges ?? [] };
}
