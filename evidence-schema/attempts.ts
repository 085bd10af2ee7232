/** Reads the attempt log: a chain of entries, each signed by a controller and naming the digest of the one before it. */
import * as z from "zod";
import { type Cause, messageOf } from "./blocked.ts";
import type { Source } from "./candidate.ts";
import { sha256 } from "./digest.ts";
import { Envelope } from "./envelope.ts";
import { parsePublicKey } from "./keys.ts";
import { type Attempt, type AttemptEvent, openStatement } from "./statements.ts";

const Signer = z.object({ predicate: z.object({ key: z.string() }) });

async function open(envelope: string): Promise<Attempt> {
  const payload = Buffer.from(Envelope.parse(JSON.parse(envelope)).payload, "base64");
  const { key } = Signer.parse(JSON.parse(payload.toString())).predicate;
  return (await openStatement("attempt", envelope, parsePublicKey(key))).predicate;
}

export interface LogEntry {
  readonly name: string;
  readonly envelope: string;
}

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

function fold(runs: Map<string, LoggedRun>, { run, approval, at, key, event }: Attempt): void {
  const known = runs.get(run);
  if (!known && event.kind === "began")
    runs.set(run, { run, approval, at, key, began: event, failed: [], state: "unfinished" });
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

/** The runs of all entries that verify, oldest first, and what does not verify. */
export async function openLog(entries: readonly LogEntry[]): Promise<{ runs: LoggedRun[]; flaws: Cause[] }> {
  const runs = new Map<string, LoggedRun>();
  const flaws: Cause[] = [];
  let previous: string | null = null;
  for (const { name, envelope } of entries) {
    try {
      const attempt = await open(envelope);
      fold(runs, attempt);
      if (attempt.previous !== previous) throw new Error("the entry before it was changed or removed");
    } catch (error) {
      flaws.push({ code: "log-invalid", reason: `The attempt log breaks at ${name}: ${messageOf(error)}` });
    }
    previous = sha256(envelope);
  }
  return { runs: [...runs.values()], flaws };
}
