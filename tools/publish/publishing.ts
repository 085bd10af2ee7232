/** Gives the publisher its place on this machine. */

import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import { causeOf } from "../../evidence-schema/blocked.ts";
import type { Approval, Signed } from "../../evidence-schema/statements.ts";
import { Changes } from "../../github/changes.ts";
import { type App, GitHub } from "../../github/client.ts";
import { type Repository, repositoryOn } from "../../github/repository.ts";
import { ApprovalStore } from "../../platform/approval-store.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { home } from "../../platform/places.ts";
import { readMemory, writeMemory } from "../../publisher/memory.ts";
import { notify } from "../../publisher/notices.ts";
import { Publisher } from "../../publisher/publisher.ts";
import type { Round } from "../../publisher/round.ts";
import { ServiceClient } from "../../service/api/client.ts";
import type { Records } from "../../service/api/formats.ts";
import { judgeInOwnProcess } from "../judge/judge-process.ts";

export interface PublisherSettings {
  readonly records: Records;
  readonly owners: readonly KeyObject[];
  readonly approval: Signed<Approval>;
  /** A dry run can do without. */
  readonly app: App | undefined;
  readonly branch: string;
  /** Whether it gates the pull requests into that branch. */
  readonly gate?: boolean | undefined;
  readonly graceSeconds: number;
  readonly since: number | undefined;
  readonly webhook: string | undefined;
  readonly evidenceUrl: string | undefined;
  readonly dryRun: boolean;
  say(text: string): void;
}

const UNSEEN: Omit<Repository, "post"> = {
  head: async (branch) => `the head of ${branch}`,
  between: () => Promise.reject(new Error("there is no App to ask with")),
};

/** Gives what does one round: for these runs, or with none, for all that is new. */
export async function openPublisher(
  request: PublisherSettings,
): Promise<(runs: string[], now?: number) => Promise<Round>> {
  const { records, owners, app, webhook, dryRun, say, gate = false } = request;
  const [memoryFile, approvalFile] = ["memory.json", "approval.json"].map((name) =>
    join(home(), "publisher", name),
  ) as [string, string];
  const approval = await ApprovalStore.open(approvalFile, request.approval, owners, { readOnly: dryRun });
  const memory = readMemory(memoryFile, Date.now());
  memory.since = request.since ?? memory.since;
  const remember = (): void => (dryRun ? undefined : writeMemory(memoryFile, memory));
  const github = app && new GitHub({ ...app, gate }, approval.current.predicate.repository ?? "", say);
  const repository = app && github && repositoryOn(github, app.id);
  const service = records instanceof ServiceClient ? records : undefined;
  const publisher = new Publisher({
    ...request,
    approval,
    memory,
    bundle: findBundle,
    judge: judgeInOwnProcess,
    remember,
    repository: repository && !dryRun ? repository : { ...(repository ?? UNSEEN), post: async () => {} },
    changes: github && gate ? new Changes(github, request.branch) : undefined,
    where: {
      url: request.evidenceUrl,
      report: (run, seal) => service && seal && `${service.address}/v1/reports/${run}/${seal}`,
      fetch: (run) => `assay runs fetch ${run}${service ? ` --controller ${service.address}` : ""}`,
    },
    notify: async (text) => (webhook && !dryRun ? notify(webhook, text) : undefined),
  });

  return async (runs, now = Date.now()) => {
    const round = await (runs.length > 0 ? publisher.publish(runs) : publisher.catchUp(now));
    if (dryRun) return round;
    try {
      remember();
    } catch (error) {
      round.troubles.push(causeOf(error));
    }
    const { digest, predicate } = approval.current;
    const trouble = round.troubles[0]?.reason.slice(0, 2000) ?? null;
    // A controller that cannot hear this is among the round's troubles already.
    await service?.beat({ approval: digest, version: predicate.version, trouble }).catch(() => {});
    return round;
  };
}
