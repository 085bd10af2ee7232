/** Keeps the approvals that the owner has signed for one pull request each, until that pull request merges. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../evidence-schema/blocked.ts";
import {
  checkMayWait,
  firstMerged,
  type Successor,
  type SuccessorMerge,
  waitingSuccessors,
} from "../evidence-schema/in-force.ts";
import { type Approval, openAll, type Signed } from "../evidence-schema/statements.ts";
import type { Changes } from "../github/changes.ts";
import { readEach, replaceFile } from "../platform/files.ts";
import type { GateSettings } from "./settings.ts";

/** The client waits out a rate limit for up to an hour. The daily run must not wait for that. */
const GITHUB_TIMEOUT_MS = 120_000;

export class Successors {
  /** This includes the successors that have lapsed. */
  private stored: Signed<Approval>[] = [];
  private readonly folder: string;

  constructor(
    private readonly settings: GateSettings,
    private readonly changes: Changes,
  ) {
    this.folder = join(settings.records.address, "service", "successors");
  }

  async load(): Promise<void> {
    this.stored = await openAll("approval", readEach(this.folder), this.settings.owners);
  }

  get waiting(): Successor[] {
    return waitingSuccessors(this.settings.approval.current, this.stored);
  }

  /** The approvals under which a job may run. The approval in force comes first. */
  get inUse(): Signed<Approval>[] {
    return [this.settings.approval.current, ...this.waiting];
  }

  async add(next: Successor): Promise<void> {
    const { pull, version } = next.predicate;
    checkMayWait(next, this.settings.approval.current, this.waiting);
    const found = await this.changes.pull(pull);
    if (!found) throw new Blocked("request-refused", `There is no pull request ${pull}.`);
    mkdirSync(this.folder, { recursive: true });
    replaceFile(join(this.folder, `${pull}.json`), next.envelope);
    this.stored = [...this.stored.filter(({ predicate }) => predicate.pull !== pull), next];
    this.settings.say(`Approval ${version} holds for pull request ${pull}`);
  }

  /** Puts a successor in force if GitHub says that its pull request has merged. */
  async promote(): Promise<void> {
    const merges = await Promise.race([this.askForMerges(), setTimeout(GITHUB_TIMEOUT_MS, undefined, { ref: false })]);
    if (!merges) throw new Blocked("github-failed", "GitHub does not say in time whether a successor is due.");
    const successor = firstMerged(merges);
    // The successor may have lapsed, or been replaced, while GitHub was being asked.
    if (!successor || !this.waiting.includes(successor)) return;
    this.settings.approval.replaceWith(successor);
    const { version, pull } = successor.predicate;
    this.settings.say(`Approval ${version} is in force, since pull request ${pull} has merged`);
  }

  private askForMerges(): Promise<SuccessorMerge[]> {
    return Promise.all(
      this.waiting.map(async (successor) => {
        const pull = await this.changes.pull(successor.predicate.pull);
        return { successor, mergedAt: pull?.mergedAt };
      }),
    );
  }
}
