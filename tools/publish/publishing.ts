/** Puts a publisher together on this machine: its files, its judge and its way to GitHub. */
import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { withLock } from "../../controller/state/lock.ts";
import { causeOf } from "../../evidence-schema/blocked.ts";
import type { Approval, Signed } from "../../evidence-schema/statements.ts";
import { Changes } from "../../github/changes.ts";
import { type App, GitHub } from "../../github/client.ts";
import { Pacer } from "../../github/pacer.ts";
import { type Repository, repositoryOn } from "../../github/repository.ts";
import { ApprovalStore } from "../../platform/approval-store.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { home } from "../../platform/places.ts";
import { callWebhook } from "../../platform/webhook.ts";
import type { EvidenceLinks } from "../../publisher/checks.ts";
import type { Dependencies } from "../../publisher/dependencies.ts";
import { type Memory, readMemory, writeMemory } from "../../publisher/memory.ts";
import { Publisher } from "../../publisher/publisher.ts";
import type { Round } from "../../publisher/round.ts";
import { Calendar, type Schedule } from "../../service/api/calendar.ts";
import { ServiceClient } from "../../service/api/client.ts";
import type { Records } from "../../service/api/formats.ts";
import { judgeEvidence } from "../judge/judge-evidence.ts";
import { cachedIndexOf } from "../runs/log-of.ts";

export interface PublisherSettings {
  readonly records: Records;
  readonly owners: readonly KeyObject[];
  readonly approval: Signed<Approval>;
  /** Only a dry run can do without an App. */
  readonly app: App | undefined;
  readonly branch: string;
  /** Whether the publisher gates the pull requests into `branch`. */
  readonly gate?: boolean | undefined;
  readonly schedule?: Schedule | undefined;
  readonly graceSeconds: number;
  readonly since: number | undefined;
  readonly webhook: string | undefined;
  readonly evidenceUrl: string | undefined;
  /** A dry run posts nothing, tells nothing and stores nothing. */
  readonly dryRun: boolean;
  say(text: string): void;
}

/** What takes time. A simulation gives its own. */
export interface Machine {
  readonly judge: Dependencies["judge"];
  sleep(ms: number): Promise<unknown>;
}

/** Does one round: for the named runs, or with no names, for all that is new. */
export type DoRound = (runs: string[], now?: number) => Promise<Round>;

const MAX_TROUBLE_LENGTH = 2000;
/** How long a publisher waits for the round of another publisher on this machine. */
const ROUND_WAIT_SECONDS = 900;

/** Stands in for GitHub in a dry run that has no App. */
const NO_REPOSITORY: Repository = {
  post: async () => {},
  head: async (branch) => `the head of ${branch}`,
  between: () => Promise.reject(new Error("there is no App to ask with")),
  taggedCommit: async (version) => `the tag of ${version}`,
};

function connectToGitHub(
  { app, gate = false, branch, dryRun, say }: PublisherSettings,
  approval: Approval,
  pacer: Pacer | undefined,
): Pick<Dependencies, "repository" | "changes"> {
  if (!app) return { repository: NO_REPOSITORY, changes: undefined };
  const github = new GitHub({ ...app, gate }, approval.repository ?? "", say, pacer);
  const repository = repositoryOn(github, app.id);
  return {
    repository: dryRun ? { ...repository, post: NO_REPOSITORY.post } : repository,
    changes: gate ? new Changes(github, branch) : undefined,
  };
}

function linksOf({ records, evidenceUrl: url }: PublisherSettings): EvidenceLinks {
  if (!(records instanceof ServiceClient)) {
    return { url, fetchCommand: (run) => `assay runs fetch ${run}`, reportUrl: () => undefined };
  }
  return {
    url,
    fetchCommand: (run) => `assay runs fetch ${run} --controller ${records.address}`,
    reportUrl: (run, seal) => (seal ? `${records.address}/v1/reports/${run}/${seal}` : undefined),
  };
}

async function sendHeartbeat(
  records: Records,
  { digest, predicate }: Signed<Approval>,
  { log }: Memory,
  round: Round,
): Promise<void> {
  if (!(records instanceof ServiceClient)) return;
  const trouble = round.troubles[0]?.reason.slice(0, MAX_TROUBLE_LENGTH) ?? null;
  // A controller that does not answer is among the round's troubles already.
  await records
    .sendHeartbeat({ approval: digest, version: predicate.version, trouble, code: round.troubles[0]?.code, log })
    .catch(() => {});
}

export function memoryFileIn(stateFolder: string): string {
  return join(stateFolder, "publisher", "memory.json");
}

export async function openPublisher(
  settings: PublisherSettings,
  { judge, sleep }: Machine = { judge: judgeEvidence, sleep: setTimeout },
): Promise<DoRound> {
  const stateFolder = home();
  const { records, owners, branch, graceSeconds, webhook, dryRun } = settings;
  const approvalFile = join(stateFolder, "publisher", "approval.json");
  const memoryFile = memoryFileIn(stateFolder);
  const approval = await ApprovalStore.open(approvalFile, settings.approval, owners, { readOnly: dryRun });
  const memory = readMemory(memoryFile, Date.now());
  memory.since = settings.since ?? memory.since;
  const saveMemory = (): void => {
    if (!dryRun) writeMemory(memoryFile, memory);
  };
  const notify = async (text: string): Promise<void> => {
    if (webhook && !dryRun) await callWebhook(webhook, text);
  };
  const pacer = dryRun ? undefined : new Pacer(memory, sleep);
  const publisher = new Publisher({
    ...connectToGitHub(settings, approval.current.predicate, pacer),
    pacer,
    calendar: new Calendar(settings.schedule),
    records,
    indexFolder: dryRun ? cachedIndexOf(records) : join(stateFolder, "publisher", "index"),
    owners,
    approval,
    bundle: findBundle,
    judge,
    branch,
    graceSeconds,
    links: linksOf(settings),
    memory,
    saveMemory,
    notify,
  });

  const doRound: DoRound = (runs, now = Date.now()) =>
    runs.length > 0 ? publisher.publish(runs) : publisher.catchUp(now);
  if (dryRun) return doRound;

  // Publishers that share a state folder take turns, and each begins with what the other has posted.
  return (runs, now) =>
    withLock(stateFolder, "round", ROUND_WAIT_SECONDS, async () => {
      Object.assign(memory, readMemory(memoryFile, memory.since), settings.since ? { since: settings.since } : {});
      const round = await doRound(runs, now);
      try {
        saveMemory();
      } catch (error) {
        round.troubles.push(causeOf(error));
      }
      await sendHeartbeat(records, approval.current, memory, round);
      return round;
    });
}

/** Refuses a second publisher that would follow from the same state folder. */
export function asOnlyFollower({ dryRun }: PublisherSettings, follow: () => Promise<void>): Promise<void> {
  return dryRun ? follow() : withLock(home(), "follower", 2, follow);
}
