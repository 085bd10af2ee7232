/** The attempt log: a file for each event, signed by a controller, and naming the digest of the file before it. */
import { type KeyObject, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkStretch, type LogEntry, type LoggedRun } from "../../evidence-schema/attempts.ts";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { gapsByAnyKey } from "../../evidence-schema/gaps.ts";
import { keyId, publicPem } from "../../evidence-schema/keys.ts";
import type { RuleStatus } from "../../evidence-schema/manifest.ts";
import {
  type Approval,
  type AttemptEvent,
  type RunRef,
  type Signed,
  signStatement,
} from "../../evidence-schema/statements.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import { readEach, replaceFile } from "../../platform/files.ts";
import { type LogPage, PAGE_ENTRIES } from "../../platform/log/pages.ts";
import { LogReader } from "../../platform/log/reader.ts";
import type { LogView } from "../../platform/log/view.ts";

type Event<Kind> = Extract<AttemptEvent, { kind: Kind }>;

export async function termsOf(
  { predicate }: Signed<Approval>,
  owner: KeyObject,
): Promise<Omit<Event<"began">, "kind" | "asked">> {
  const { selfApproved, repository, version, bundle, configuration, pull } = predicate;
  return { owner: await keyId(owner), selfApproved, repository, version, bundle, configuration, pull };
}

/** The rules with this status that failed, whatever the result. */
export function failedIn({ scenarios }: Verdict, status: RuleStatus = "required"): string[] {
  const rules = scenarios.flatMap((scenario) => scenario.rules);
  return rules.filter((rule) => rule.status === status && rule.result === "fail").map(({ id }) => id);
}

export function endOf(verdict: Verdict, daily = false): Event<"ended"> {
  const { seal = null, result, blockers } = verdict;
  const blocked = blockers.map(({ code }) => code);
  const failedProposed = daily ? failedIn(verdict, "proposed") : undefined;
  return { kind: "ended", seal, result, failed: failedIn(verdict), blocked, failedProposed };
}

export const ENTRY_NAME = /^\d{8}\.dsse\.json$/;

function nameOf(index: number): string {
  return `${String(index).padStart(8, "0")}.dsse.json`;
}

export class AttemptLog {
  readonly folder: string;
  /** The gaps that the owner has signed. */
  readonly gapFolder: string;
  /** What is in this folder only saves time. */
  readonly indexFolder: string;
  /** Has the name of a recent entry, which spares listing the log. */
  private readonly hintFile: string;
  private readonly reader: LogReader;

  constructor(home: string) {
    this.folder = join(home, "attempts");
    this.gapFolder = join(home, "gaps");
    this.indexFolder = join(home, "index");
    this.hintFile = join(this.indexFolder, "recent-entry");
    this.reader = new LogReader(this, this.indexFolder);
  }

  /** Controllers may share a log. A hard link appears whole or not at all, and fails if its name is taken. The loser tries the next index. */
  async append(ref: RunRef, event: AttemptEvent, key: KeyObject, at = new Date().toISOString()): Promise<void> {
    mkdirSync(this.folder, { recursive: true });
    const draft = join(this.folder, `.${randomUUID()}`);
    for (;;) {
      const { next: index, digest: previous } = await this.checkEnd();
      const attempt = { ...ref, index, previous, at, key: publicPem(key), event };
      const { envelope } = await signStatement("attempt", attempt, { approval: ref.approval }, key);
      const path = join(this.folder, nameOf(index));
      try {
        writeFileSync(draft, envelope, { flush: true });
        linkSync(draft, path);
        if (index >= PAGE_ENTRIES) this.noteRecent(index);
        return;
      } catch (error) {
        if (!existsSync(path)) throw error;
      } finally {
        rmSync(draft, { force: true });
      }
    }
  }

  /** Throws if the last entry is damaged. An entry that named the damaged file would keep a backup from mending it. */
  async checkEnd(): Promise<{ next: number; digest: string | null }> {
    const { next, last } = this.end();
    const { breaks, last: digest } = await checkStretch(last, undefined);
    const [damage] = breaks;
    if (!damage) return { next, digest };
    const accepted = (await gapsByAnyKey(readEach(this.gapFolder))).flatMap((gap) => gap.breaks);
    if (accepted.some((each) => each.digest === damage.digest)) return { next, digest };
    throw new Blocked("log-invalid", `The attempt log's last entry, ${damage.name}, is damaged: ${damage.reason}`);
  }

  /** The digest of the last entry. */
  head(): string | null {
    const [last] = this.end().last;
    return last ? sha256(last.envelope) : null;
  }

  async logPage(page: number): Promise<LogPage> {
    const length = this.length();
    const from = page * PAGE_ENTRIES;
    return { entries: this.entries(from, Math.min(from + PAGE_ENTRIES, length)), length };
  }

  /** The entries whose index is at least `from`, and below `to`. */
  entries(from = 0, to = this.length()): LogEntry[] {
    const names = Array.from({ length: Math.max(to - from, 0) }, (_, offset) => nameOf(from + offset));
    return names
      .filter((name) => existsSync(join(this.folder, name)))
      .map((name) => ({ name, envelope: readFileSync(join(this.folder, name), "utf8") }));
  }

  read(): Promise<LogView> {
    return this.reader.read();
  }

  async find(run: string): Promise<LoggedRun | undefined> {
    return (await this.read()).find(run);
  }

  /** The index that the next entry gets. */
  length(): number {
    const recent = existsSync(this.hintFile) ? readFileSync(this.hintFile, "utf8") : "";
    const isInLog = ENTRY_NAME.test(recent) && existsSync(join(this.folder, recent));
    if (!isInLog) return this.lengthByListing();
    let next = Number.parseInt(recent, 10) + 1;
    while (existsSync(join(this.folder, nameOf(next)))) next += 1;
    return next;
  }

  private lengthByListing(): number {
    const names = existsSync(this.folder) ? readdirSync(this.folder).filter((name) => ENTRY_NAME.test(name)) : [];
    const length = names.reduce((most, name) => Math.max(most, Number.parseInt(name, 10) + 1), 0);
    if (length > PAGE_ENTRIES) this.noteRecent(length - 1);
    return length;
  }

  private noteRecent(index: number): void {
    mkdirSync(this.indexFolder, { recursive: true });
    replaceFile(this.hintFile, nameOf(index));
  }

  /** `last` has the last entry, unless the log is empty. */
  private end(): { next: number; last: LogEntry[] } {
    const next = this.length();
    return { next, last: this.entries(Math.max(next - 1, 0), next) };
  }
}
