/**
 * Days of a busy repository, on a simulated clock. The scheduler, the gate, the log and the publisher are the real ones,
 * and ask the stand-in for GitHub over HTTP. Only the runs and the judging are made up, and take their measured time.
 */
import { createPublicKey } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { Blocked } from "../../dist/evidence-schema/blocked.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { ApprovalStore } from "../../dist/platform/approval-store.js";
import { Rejudger } from "../../dist/publisher/rejudge.js";
import { Calendar } from "../../dist/service/api/calendar.js";
import { Gate } from "../../dist/service/gate.js";
import { Scheduler } from "../../dist/service/scheduler.js";
import { Service } from "../../dist/service/service.js";
import { busyRepository } from "./busy-repository.ts";
import { folder } from "./cli.ts";
import { KEYS } from "./forge.ts";
import { READ_TOKEN } from "./github.ts";
import { DAY, ledger } from "./ledger.ts";
import { beginRun, madeUpJudge } from "./made-up-runs.ts";
import { commit } from "./repositories.ts";

export const HOUR = 3_600_000;
const POLL = 60_000;
/** The slowest measured run of the whole contract with its build, its judging, and a comparison of behaviour. */
const MEASURED = { run: 256_000, judge: 13_000, compare: 35_000 };
const BLOCKED_SHARE = 0.01;
const OUTAGE = HOUR / 2;

function seeded(seed) {
  let drawn = 0;
  return () => Number.parseInt(sha256(`${seed} ${++drawn}`).slice(0, 8), 16) / 2 ** 32;
}

/** `advance` does all that falls due, in order. `afterEach` follows each event. */
function simulatedClock(afterEach) {
  const events = [];
  const at = (time, happen) =>
    events.splice(events.findLastIndex((each) => each.time <= time) + 1, 0, { time, happen });
  async function advance(ms) {
    const end = Date.now() + ms;
    while (events[0]?.time <= end) {
      const { time, happen } = events.shift();
      vi.setSystemTime(time);
      await happen();
      await afterEach();
    }
    vi.setSystemTime(end);
  }
  return { at, advance };
}

async function openService(it, workers) {
  const owners = [createPublicKey(KEYS.owner)];
  const location = folder();
  commit(location, { "README.md": "" });
  const settings = {
    ...{ location, owners, workers, records: it.records, calendar: new Calendar(), say: () => {} },
    ...{ follow: "main", pollSeconds: POLL / 1000, here: true, publicUrl: "https://assay.test" },
    approval: await ApprovalStore.open(it.records.approvalFile, it.approval, owners, { readOnly: false }),
  };
  const identity = { api: it.hub.url, token: READ_TOKEN };
  return new Service(settings, await Gate.open(settings, { identity, authors: ["@collaborators"] }));
}

/** People work ten hours a day. The controller is out of reach for half an hour on every fourth day, as an entry is queued. */
function planDays({ at }, repository, { days, pushes, merges, random }) {
  const outages = [];
  for (let day = 0; day < days; day += 1) {
    const someTime = () => Date.now() + day * DAY + Math.round(random() * 10 * HOUR);
    for (let count = 0; count < pushes; count += 1) at(someTime(), () => repository.push());
    const landings = Array.from({ length: merges }, someTime);
    for (const time of landings) at(time, repository.land);
    if (day % 4 === 0) outages.push(landings[0] + POLL);
  }
  return () => outages.some((start) => Date.now() >= start && Date.now() < start + OUTAGE);
}

/** It ends at the real present. `prepare` can fill the log before the first day. */
export async function simulate({ days, hours = 24 * days, open, pushes, merges, workers, mergeQueue = true, prepare }) {
  const end = Date.now();
  const start = end - hours * HOUR;
  vi.setSystemTime(start);
  const random = seeded(1);
  const repository = busyRepository({ mergeQueue, random });
  const it = await ledger(repository, { notBefore: new Date(0).toISOString() });
  onTestFinished(it.hub.close);
  repository.attach(it);
  await prepare?.(it);
  const service = await openService(it, workers);
  const scheduler = new Scheduler(service);
  // A build in advance uses only a worker that has nothing else to do.
  scheduler.prebuilder.startIfDue = () => {};

  const runs = [];
  const running = new Set();
  let lastRunAt = start;
  async function settle() {
    while ([...service.workers.busy.keys()].some((id) => !running.has(id))) await setImmediate();
  }
  const clock = simulatedClock(async () => {
    scheduler.supersedeGateJobs();
    await settle();
    await scheduler.fillWorkers(new AbortController().signal);
    await settle();
  });

  /** The first four tries of the second entry are blocked, which is more than a pull request is tried. */
  function resultOf(ref) {
    const entries = [...repository.commits.keys()].filter((sha) => repository.commits.get(sha).kind === "entry");
    const isUnlucky = mergeQueue && ref === entries[1] && runs.filter((run) => run.ref === ref).length < 4;
    if (isUnlucky || random() < BLOCKED_SHARE) return "machine-busy";
    const { kind, result } = repository.commits.get(ref) ?? {};
    return result && kind !== "merge" ? result : "pass";
  }
  service.workers.perform = async (id, { candidate, daily, forPull: pull }) => {
    const asked = { ref: daily ? repository.main() : candidate.ref, base: candidate.base, pull, daily };
    lastRunAt = Date.now();
    const finish = await beginRun(it, id, asked);
    const stoppedBy = await new Promise((resolve) => {
      const stop = (cause) => running.delete(id) && resolve(cause);
      service.workers.busy.get(id).tell = stop;
      clock.at(Date.now() + MEASURED.run, stop);
      running.add(id);
    });
    const { result, blockers } = await finish(stoppedBy?.code ?? resultOf(asked.ref));
    runs.push({ ...asked, result });
    return blockers;
  };

  for (let count = 0; count < open; count += 1) repository.open("backlog");
  const isOutage = planDays(clock, repository, { days, pushes, merges, random });
  // At night, once all has been still for an hour, each poll is like the last. Most of those are left out.
  function pause() {
    const timeOfDay = (Date.now() - start) % DAY;
    const isStill = timeOfDay > 11 * HOUR && timeOfDay < 23 * HOUR && Date.now() - lastRunAt > HOUR;
    return isStill ? 20 * POLL : POLL;
  }
  async function poll() {
    clock.at(Date.now() + pause(), poll);
    repository.followChecks();
    await service.gate.poll(service.jobs.all);
  }
  clock.at(Date.now() + POLL / 2, poll);

  const reach = (work) => (isOutage() ? Promise.reject(new Blocked("controller-unreachable", "It is gone.")) : work());
  const records = Object.assign(Object.create(it.records), {
    state: () => reach(() => service.status()),
    evidence: (run) => reach(() => it.records.evidence(run)),
    isUnderWay: undefined,
  });
  const comparing = vi.spyOn(Rejudger.prototype, "compare");
  comparing.mockImplementation(() => clock.advance(MEASURED.compare).then(() => []));
  const judge = (evidence) => clock.advance(MEASURED.judge).then(() => madeUpJudge(evidence));
  const doRound = await it.follow({ records, gate: true }, { judge, sleep: clock.advance });
  const troubles = new Set();
  while (Date.now() < end) {
    const round = await doRound([]);
    for (const { reason } of round.troubles) troubles.add(reason);
    if (!round.hasMore) await clock.advance(pause());
  }
  comparing.mockRestore();
  return { ...it, service, repository, runs, troubles: [...troubles] };
}

/** What must hold of any simulation. Each list must be empty. */
export function faultsIn({ hub, repository, runs, troubles }) {
  const isProven = ({ ref, base, onto, main }) =>
    (base ?? onto) === main && runs.some((run) => run.ref === ref && run.base === base && run.result === "pass");
  return {
    limitsHit: hub.refused,
    staleMerges: repository.seen.merged.filter((merge) => !isProven(merge)),
    wronglyEjected: repository.seen.ejected.filter(({ result }) => result !== "fail"),
    troubles: troubles.filter((reason) => reason !== "It is gone."),
  };
}

/** In minutes. A commit that still waits at the end counts with the time that it has waited. */
export function waitsOf({ repository }, kind) {
  const commits = [...repository.commits.values()].filter((each) => each.kind === kind);
  const counted = commits.filter(({ answeredAt, isReplaced }) => answeredAt || !isReplaced);
  const waits = counted.map(({ at, answeredAt = Date.now() }) => (answeredAt - at) / 60_000).sort((a, b) => a - b);
  const percentile = (share) => Number(waits[Math.ceil(share * waits.length) - 1].toFixed(1));
  return { count: waits.length, median: percentile(0.5), p95: percentile(0.95), longest: percentile(1) };
}
