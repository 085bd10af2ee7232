import { writeFileSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { openOwners } from "../../evidence-schema/statements.ts";
import { ApprovalStore } from "../../platform/approval-store.ts";
import { approvedBundle, storeBundle } from "../../platform/bundle-store.ts";
import { readApproval, readBundle, readTrust } from "../../platform/inputs.ts";
import { home } from "../../platform/places.ts";
import { Calendar } from "../../service/api/calendar.ts";
import { readPlan } from "../../service/api/plan.ts";
import { logPlannedRun } from "../../service/workflow/log.ts";
import { planWorkflow } from "../../service/workflow/plan.ts";
import { readControllerKey } from "../../tools/roles/keys.ts";
import { approvedTerms, checkInForce } from "../../tools/run/approval.ts";
import type { Approver } from "../../tools/run/request.ts";
import { run } from "../../tools/run/run.ts";
import { LocalRecords } from "../../tools/runs/local-records.ts";
import { TRUST_FLAG } from "../flags/approval.ts";
import { SETTINGS_FLAG } from "../flags/connection.ts";
import { type FlagsOf, withFlags } from "../flags/groups.ts";
import { GATE_FLAGS, gateOf, SCHEDULE_FLAGS, scheduleOf, workers } from "../flags/operation.ts";
import { gitLocation, gitRef, path, period, positive } from "../flags/values.ts";
import { log, print } from "../output.ts";
import { showVerdict } from "../show/verdict.ts";

const FLAGS = withFlags(new Command(), SETTINGS_FLAG, TRUST_FLAG, SCHEDULE_FLAGS, GATE_FLAGS)
  .requiredOption("--plan <FILE>", "the plan, which `plan` writes and the others read", path)
  .requiredOption("--git <URL_OR_PATH>", "the approved repository", gitLocation)
  .requiredOption("--approval <FILE>", "the current approval", path)
  .requiredOption("--bundle <FILE>", "its bundle", path)
  .requiredOption("--keys <DIR>", "the folder with the keys of this job", path)
  .option("--follow <BRANCH>", "the branch of the daily run and of the gate", gitRef, "main")
  .option("--poll <TIME>", "a fifth of the pause between two tries of a blocked run", period, 60)
  .option("--workers <N>", "the most runs in one plan", workers, 10);
type Flags = FlagsOf<typeof FLAGS>;

async function approverOf({ trust, approval: file, keys }: Flags): Promise<Extract<Approver, { kind: "owner" }>> {
  const owners = await readTrust(trust);
  const [approval, owner] = await openOwners("approval", (await readApproval(file, owners)).envelope, owners);
  return { kind: "owner", approval, owner, keys };
}

/** Prints the ids of the runs as a JSON list, for the matrix. */
async function plan(flags: Flags, { daily = false, pull }: { daily?: boolean; pull?: number }): Promise<void> {
  const { approval: given, owner } = await approverOf(flags);
  await checkInForce(given, owner);
  const records = new LocalRecords(home());
  const approval = await ApprovalStore.open(records.approvalFile, given, [owner], { readOnly: true });
  const { git: location, follow, poll: pollSeconds } = flags;
  const settings = {
    location,
    follow,
    pollSeconds,
    owners: [owner],
    publicUrl: undefined,
    records,
    approval,
    say: log,
  };
  const calendar = new Calendar(scheduleOf(flags));
  const planned = await planWorkflow({
    settings,
    gate: await gateOf(flags),
    calendar,
    workers: flags.workers,
    daily,
    pull,
  });
  writeFileSync(flags.plan, JSON.stringify(planned));
  print(JSON.stringify(planned.runs.map(({ id }) => id)));
}

async function verify(flags: Flags, id: string, interrupt: AbortSignal): Promise<void> {
  const planned = readPlan(flags.plan).runs.find((each) => each.id === id);
  if (!planned) throw new UsageError(`${flags.plan} has no run ${id}.`);
  const { ref, base, pull: forPull, daily } = planned;
  const terms = await approvedTerms(await approverOf(flags), { bundle: await readBundle(flags.bundle) });
  const candidate = { kind: "git", location: flags.git, ref, base } as const;
  const { verdict } = await run({
    ...terms,
    id,
    candidate,
    daily,
    forPull,
    sandboxed: true,
    out: null,
    say: log,
    interrupt,
  });
  await showVerdict({ verdict }, {});
}

async function logRuns(flags: Flags, incoming: string): Promise<void> {
  const { approval, owner, keys } = await approverOf(flags);
  const key = await readControllerKey(keys, approval.predicate);
  storeBundle(approvedBundle(approval.predicate.bundle, await readBundle(flags.bundle)));
  const request = { records: new LocalRecords(home()), incoming, location: flags.git, approval, owner, key };
  for (const planned of readPlan(flags.plan).runs) print(`${planned.id}  ${await logPlannedRun(planned, request)}`);
}

export function define(command: Command, interrupt: AbortSignal): void {
  const workflow = withFlags(command, FLAGS).configureHelp({ showGlobalOptions: true });
  workflow
    .command("plan")
    .description("list the runs that are needed now")
    .option("--daily", "run the day again")
    .option("--pull <NUMBER>", "run this pull request at its present head, whoever wrote it", positive)
    .action((flags) => plan(workflow.opts(), flags));
  workflow
    .command("verify")
    .description("make one run of the plan, into a state folder of its own")
    .argument("<RUN>", "its id")
    .action((id) => verify(workflow.opts(), id, interrupt));
  workflow
    .command("log")
    .description("enter the plan's runs in the attempt log")
    .argument("<DIR>", "has the state folder of each run, named by the run's id", path)
    .action((incoming) => logRuns(workflow.opts(), incoming));
}
