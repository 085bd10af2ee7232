/** The approvals that the owner has signed for one pull request each, until that one merges. */
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../evidence-schema/blocked.ts";
import { type Approval, openAll, type Signed } from "../evidence-schema/statements.ts";
import { type Changes, waitingOn } from "../github/changes.ts";
import { replaceFile } from "../platform/files.ts";
import type { Settings } from "./service.ts";

const PATIENCE_MS = 120_000;

export class Successors {
  private all: Signed<Approval>[] = [];
  private readonly folder: string;

  constructor(
    private readonly settings: Settings,
    private readonly changes: Changes,
  ) {
    this.folder = join(settings.records.address, "service", "successors");
  }

  async load(): Promise<void> {
    const names = existsSync(this.folder) ? readdirSync(this.folder).filter((name) => name.endsWith(".json")) : [];
    const envelopes = names.map((name) => readFileSync(join(this.folder, name), "utf8"));
    this.all = await openAll("approval", envelopes, this.settings.owners);
  }

  get waiting(): Signed<Approval>[] {
    return waitingOn(this.settings.approval.current, this.all);
  }

  get inUse(): Signed<Approval>[] {
    return [this.settings.approval.current, ...this.waiting];
  }

  async add(next: Signed<Approval>): Promise<void> {
    const { approval, say } = this.settings;
    const { pull, version, notBefore } = next.predicate;
    if (waitingOn(approval.current, [next]).length === 0) {
      const reason = `It does not follow approval ${approval.current.predicate.version}, which is in force: approve it again.`;
      throw new Blocked("approval-superseded", reason);
    }
    if (this.waiting.some(({ predicate }) => predicate.pull === pull && predicate.notBefore > notBefore))
      throw new Blocked("approval-superseded", `Pull request ${pull} has a later successor than this one.`);
    if (!(await this.changes.pull(pull as number)))
      throw new Blocked("request-refused", `There is no pull request ${pull}.`);
    mkdirSync(this.folder, { recursive: true });
    replaceFile(join(this.folder, `${pull}.json`), next.envelope);
    this.all = [...this.all.filter(({ predicate }) => predicate.pull !== pull), next];
    say(`Approval ${version} holds for pull request ${pull}`);
  }

  /** Puts in force the one whose pull request merged first. The others were reviewed against the old one, and lapse. */
  async promote(): Promise<void> {
    const { approval, say } = this.settings;
    const asked = Promise.all(
      this.waiting.map(async (each) => ({
        each,
        at: (await this.changes.pull(each.predicate.pull as number))?.mergedAt,
      })),
    );
    const answers = await Promise.race([asked, setTimeout(PATIENCE_MS, undefined, { ref: false })]);
    if (!answers) throw new Blocked("github-failed", "GitHub does not say in time whether a successor is due.");
    const [first] = answers.filter(({ at }) => at).sort((a, b) => Date.parse(a.at ?? "") - Date.parse(b.at ?? ""));
    if (!first || !this.waiting.includes(first.each)) return;
    approval.replaceWith(first.each);
    say(
      `Approval ${first.each.predicate.version} is in force, since pull request ${first.each.predicate.pull} has merged`,
    );
  }
}
