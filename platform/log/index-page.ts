/** One full page of the log as the index keeps it: its checked entries, and short keys by which to find them. */
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod";
import { commitOf, type LogEntry, type Stretch, treeOf } from "../../evidence-schema/attempts.ts";
import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import { Digest, sha256 } from "../../evidence-schema/digest.ts";
import type { ApprovalInLog } from "../../evidence-schema/in-force.ts";
import { Attempt, LogBreak } from "../../evidence-schema/statements.ts";
import { replaceFile } from "../files.ts";

/** The key of an entry that has no such value. */
export const NO_KEY = 0;

/** Two values may share a key. That costs only the reading of a run that was not asked for. */
export function keyOf(value: string | undefined): number {
  return value === undefined ? NO_KEY : Number.parseInt(sha256(value).slice(0, 7), 16) + 1;
}

/** In memory a column is a typed array, which takes half the room and no time of the garbage collector. */
const Column = z.codec(z.array(z.number()), z.instanceof(Int32Array), {
  decode: (keys) => new Int32Array(keys),
  encode: (keys) => [...keys],
});

const Summary = z.object({
  format: z.literal("assay.log-index/1"),
  /** The digest of all the page's files together. */
  content: Digest,
  last: Digest.nullable(),
  breaks: z.array(LogBreak.extend({ reason: z.string() })),
  approvals: z.array(
    z.object({
      owner: z.string(),
      repository: z.string().nullable(),
      version: z.int(),
      pull: z.int().optional(),
      daily: z.boolean().optional(),
    }),
  ),
  /** Each column has one key for each entry. `began` has the run's key again, on the run's first entry alone. */
  keys: z.object({ run: Column, began: Column, commit: Column, tree: Column, day: Column }),
});
export type Summary = z.infer<typeof Summary>;

const QuickSummary = z.compile(Summary);
const QuickAttempt = z.compile(Attempt);

export interface IndexPage {
  readonly summary: Summary;
  /** The entries at the positions that `isWanted` accepts. */
  attempts(isWanted: (position: number) => boolean): Attempt[];
}

export function contentOf(entries: readonly LogEntry[]): string {
  return sha256(JSON.stringify(entries));
}

function commitNamedBy({ event }: Attempt): string | undefined {
  if (event.kind === "began") return event.git?.ref;
  return event.kind === "bound" ? commitOf(event.source)?.commit : undefined;
}

/** A self-approval has a throw-away owner, so it can supersede no other approval. */
function approvalsIn(attempts: readonly Attempt[]): ApprovalInLog[] {
  const distinct = new Map<string, ApprovalInLog>();
  for (const { event } of attempts) {
    if (event.kind !== "began" || event.selfApproved) continue;
    const { owner, repository, version, pull, daily } = event;
    const approval = { owner, repository, version, pull, daily };
    distinct.set(JSON.stringify(approval), approval);
  }
  return [...distinct.values()];
}

export function pageInMemory(entries: readonly LogEntry[], { attempts, breaks, last }: Stretch): IndexPage {
  const column = (valueIn: (attempt: Attempt) => string | undefined): Summary["keys"]["run"] =>
    Int32Array.from(attempts.map(valueIn), keyOf);
  const summary: Summary = {
    format: "assay.log-index/1",
    content: contentOf(entries),
    last,
    breaks: [...breaks],
    approvals: approvalsIn(attempts),
    keys: {
      run: column(({ run }) => run),
      began: column(({ run, event }) => (event.kind === "began" ? run : undefined)),
      commit: column(commitNamedBy),
      tree: column(({ event }) => (event.kind === "bound" ? treeOf(event.source) : undefined)),
      day: column(({ at, event }) => (event.kind === "began" && event.daily ? at.slice(0, 10) : undefined)),
    },
  };
  return { summary, attempts: (isWanted) => attempts.filter((_, position) => isWanted(position)) };
}

/** Several processes may write the same page at once. They write the same bytes, and each file appears whole. */
export class IndexFolder {
  constructor(private readonly folder: string) {}

  /** Undefined if the page is missing or damaged. It is then made again from the log. */
  find(number: number): IndexPage | undefined {
    try {
      const summary = QuickSummary.parse(JSON.parse(readFileSync(this.summaryFile(number), "utf8")));
      return this.pageOnDisk(number, summary);
    } catch {
      return undefined;
    }
  }

  has(number: number): boolean {
    return existsSync(this.summaryFile(number));
  }

  store(number: number, page: IndexPage): IndexPage {
    const lines = page.attempts(() => true).map((attempt) => JSON.stringify(attempt));
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    replaceFile(this.linesFile(number, page.summary), gzipSync(lines.join("\n")));
    replaceFile(this.summaryFile(number), JSON.stringify(Summary.encode(page.summary)));
    return this.pageOnDisk(number, page.summary);
  }

  remove(number: number, summary: Summary): void {
    rmSync(this.summaryFile(number), { force: true });
    rmSync(this.linesFile(number, summary), { force: true });
  }

  private pageOnDisk(number: number, summary: Summary): IndexPage {
    return {
      summary,
      attempts: (isWanted) => {
        if (!summary.keys.run.some((_, position) => isWanted(position))) return [];
        const file = this.linesFile(number, summary);
        try {
          const lines = String(gunzipSync(readFileSync(file))).split("\n");
          return lines.filter((_, position) => isWanted(position)).map((line) => QuickAttempt.parse(JSON.parse(line)));
        } catch (error) {
          this.remove(number, summary);
          throw new Blocked("interrupted", `${file} could not be read, and will be made again: ${messageOf(error)}`);
        }
      },
    };
  }

  private summaryFile(number: number): string {
    return join(this.folder, `${number}.json`);
  }

  private linesFile(number: number, { content }: Summary): string {
    return join(this.folder, `${number}-${content.slice(0, 16)}.jsonl.gz`);
  }
}
