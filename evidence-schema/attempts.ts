/** Reads the attempt log: a chain of entries, each signed by a controller and naming the digest of the one before it. */
import * as z from "zod";
import { messageOf } from "./blocked.ts";
import type { Source } from "./candidate.ts";
import { sha256 } from "./digest.ts";
import { Envelope } from "./envelope.ts";
import { parsePublicKey } from "./keys.ts";
import { type Attempt, type AttemptEvent, type LogBreak, openStatement, type Predicate } from "./statements.ts";

const Signer = z.object({ predicate: z.object({ key: z.string() }) });

/** Checks a statement against the key that it names itself. Whether that key is one to trust is for the caller to say. */
export async function openByOwnKey<Kind extends "attempt" | "gap">(
  kind: Kind,
  envelope: string,
): Promise<Predicate<Kind>> {
  const payload = Buffer.from(Envelope.parse(JSON.parse(envelope)).payload, "base64");
  const { key } = Signer.parse(JSON.parse(payload.toString())).predicate;
  return (await openStatement(kind, envelope, parsePublicKey(key))).predicate;
}

export const LogEntry = z.object({ name: z.string(), envelope: z.string() });
export type LogEntry = z.infer<typeof LogEntry>;

type Event<Kind> = Extract<AttemptEvent, { kind: Kind }>;

/** All that the log says of one run. Whether its key is one to trust is for the reader to say. */
export interface LoggedRun extends Pick<Attempt, "run" | "approval" | "at" | "key"> {
  readonly began: Event<"began">;
  bound?: Event<"bound">;
  ended?: Event<"ended">;
  endedAt?: string;
  /** The required rules that any of its entries names as failed. */
  failed: readonly string[];
  /** Of an abandoned run: the SHA-256 of the archive of what it left. */
  archive?: string | undefined;
  /** Each entry that says that the run's evidence was pruned, with the key that signed the entry. */
  prunings: readonly (Event<"pruned"> & { readonly key: string })[];
  /** `unfinished` is under way, or its controller has died and no other has started since. */
  state: "unfinished" | "ended" | "abandoned";
}

export interface SourceCommit {
  readonly commit: string;
  /** Present if the controller made the commit, by merging `head` into `base`. */
  readonly merge?: { readonly head: string; readonly base: string } | undefined;
}

/** The commit that was built, or that an image is labelled with. Undefined for a source that names no commit. */
export function commitOf(source: Source | null | undefined): SourceCommit | undefined {
  if (source?.kind === "git") return source;
  if (source?.kind === "image" && source.commit) return { commit: source.commit };
  return undefined;
}

/** The commit to which the log says that the run was bound. */
export function sourceOf({ bound }: LoggedRun): SourceCommit | undefined {
  return commitOf(bound?.source);
}

/** Runs with the same value here tested the same code. An image's digest stands for its tree, and so does a release. */
export function treeOf(source: Source | null | undefined): string | undefined {
  if (source?.kind === "git") return source.tree;
  if (source?.kind === "image") return source.digest;
  return source ? `release ${source.version} ${source.cutOff}` : undefined;
}

/** Only the run's own controller, or the one that is approved now, can say that the evidence was pruned. */
export function pruningOf(run: LoggedRun, approvedController: string): Event<"pruned"> | undefined {
  return run.prunings.find(({ key }) => key === run.key || key === approvedController);
}

/** Adds an entry to what is known of its run. The entries must come in the log's order. */
function fold(runs: Map<string, LoggedRun>, { run, approval, at, key, event }: Attempt): void {
  const known = runs.get(run);
  if (!known && event.kind === "began")
    runs.set(run, { run, approval, at, key, began: event, failed: [], prunings: [], state: "unfinished" });
  if (known && event.kind === "pruned") known.prunings = [...known.prunings, { ...event, key }];
  if (!known || known.ended) return;
  // Any controller may find a run abandoned. Its entry can add a failure or pin the archive, and undo neither.
  if (event.kind === "abandoned") {
    known.state = "abandoned";
    known.archive ??= event.archive;
    known.failed = [...new Set([...known.failed, ...(event.failed ?? [])])];
  }
  // Only the controller that began a run can say what else became of it.
  if (key !== known.key) return;
  if (event.kind === "bound") known.bound ??= event;
  if (event.kind === "ended") {
    known.state = "ended";
    known.ended = event;
    known.endedAt = at;
    known.failed = [...new Set([...known.failed, ...event.failed])];
  }
}

/** Oldest first. An entry of a run that began before these entries is left out. */
export function runsIn(attempts: Iterable<Attempt>): LoggedRun[] {
  const runs = new Map<string, LoggedRun>();
  for (const attempt of attempts) fold(runs, attempt);
  return [...runs.values()];
}

export interface FoundBreak extends LogBreak {
  readonly reason: string;
}

/** Some consecutive entries of the log, checked. */
export interface Stretch {
  /** The entries whose signature verifies. */
  readonly attempts: readonly Attempt[];
  readonly breaks: readonly FoundBreak[];
  /** The digest of the log's last file so far. */
  readonly last: string | null;
}

/** `before` is the digest of the file before the first entry: null at the log's start, undefined if it is not known. */
export async function checkStretch(
  entries: readonly LogEntry[],
  before: string | null | undefined,
  open: (envelope: string) => Promise<Attempt> = (envelope) => openByOwnKey("attempt", envelope),
): Promise<Stretch> {
  const attempts: Attempt[] = [];
  const breaks: FoundBreak[] = [];
  let last = before;
  for (const { name, envelope } of entries) {
    const digest = sha256(envelope);
    try {
      const attempt = await open(envelope);
      attempts.push(attempt);
      if (last !== undefined && attempt.previous !== last)
        throw new Error("the entry before it was changed or removed");
    } catch (error) {
      breaks.push({ name, digest, after: last ?? null, reason: messageOf(error) });
    }
    last = digest;
  }
  return { attempts, breaks, last: last ?? null };
}
