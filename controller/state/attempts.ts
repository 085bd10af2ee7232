/** The attempt log: a file for each event, signed by a controller, and naming the digest of the file before it. */
import { type KeyObject, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type LogEntry, type LoggedRun, openLog } from "../../evidence-schema/attempts.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { keyId, publicPem } from "../../evidence-schema/keys.ts";
import {
  type Approval,
  type AttemptEvent,
  type RunRef,
  type Signed,
  signStatement,
} from "../../evidence-schema/statements.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";

type Event<Kind> = Extract<AttemptEvent, { kind: Kind }>;

export async function termsOf(
  { predicate }: Signed<Approval>,
  owner: KeyObject,
): Promise<Omit<Event<"began">, "kind" | "asked">> {
  const { selfApproved, repository, version, bundle, configuration, pull } = predicate;
  return { owner: await keyId(owner), selfApproved, repository, version, bundle, configuration, pull };
}

/** The required rules that failed, whatever the result. */
export function failedIn({ scenarios }: Verdict): string[] {
  const rules = scenarios.flatMap((scenario) => scenario.rules);
  return rules.filter((rule) => rule.status === "required" && rule.result === "fail").map(({ id }) => id);
}

export function endOf(verdict: Verdict): Event<"ended"> {
  const { seal = null, result, blockers } = verdict;
  return { kind: "ended", seal, result, failed: failedIn(verdict), blocked: blockers.map(({ code }) => code) };
}

export class AttemptLog {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, "attempts");
  }

  /** Controllers may share a log. A hard link appears whole or not at all, and fails if its name is taken. The loser tries the next index. */
  async append(ref: RunRef, event: AttemptEvent, key: KeyObject): Promise<void> {
    mkdirSync(this.folder, { recursive: true });
    const draft = join(this.folder, `.${randomUUID()}`);
    for (;;) {
      const { next: index, digest: previous } = this.head();
      const attempt = { ...ref, index, previous, at: new Date().toISOString(), key: publicPem(key), event };
      const { envelope } = await signStatement("attempt", attempt, { approval: ref.approval }, key);
      const path = join(this.folder, `${String(index).padStart(8, "0")}.dsse.json`);
      try {
        writeFileSync(draft, envelope, { flush: true });
        linkSync(draft, path);
        return;
      } catch (error) {
        if (!existsSync(path)) throw error;
      } finally {
        rmSync(draft, { force: true });
      }
    }
  }

  head(): { next: number; digest: string | null } {
    const last = this.names().at(-1);
    if (!last) return { next: 0, digest: null };
    return { next: Number.parseInt(last, 10) + 1, digest: sha256(readFileSync(join(this.folder, last))) };
  }

  entries(): LogEntry[] {
    return this.names().map((name) => ({ name, envelope: readFileSync(join(this.folder, name), "utf8") }));
  }

  async find(run: string): Promise<LoggedRun | undefined> {
    return (await openLog(this.entries())).runs.find((each) => each.run === run);
  }

  private names(): string[] {
    if (!existsSync(this.folder)) return [];
    const names = readdirSync(this.folder).filter((name) => /^\d{8}\.dsse\.json$/.test(name));
    return names.sort();
  }
}
