/** What the publisher keeps between rounds. If the file is lost, checks are updated again and a notice may repeat. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { orBlock } from "../evidence-schema/blocked.ts";
import { Digest } from "../evidence-schema/digest.ts";
import { replaceFile } from "../platform/files.ts";

/** How many older days, and how many older notices, the memory keeps. */
export const REMEMBERED = 100;

/** The gate's check on one head. */
const GateEntry = z.object({
  pull: z.int(),
  /** Whether the head is an entry of the merge queue. */
  queued: z.boolean(),
  /** The check's cache key: the digest of the approval, the pull requests and the base for which it was made. */
  grounds: Digest,
  conclusion: z.string().optional(),
  /** The digest of the check. Null until GitHub has confirmed it. */
  posted: Digest.nullable(),
  /** Set if only the log or the owner can change the check: the digests of what they say of the change, and of its base. */
  settledOn: z.object({ change: Digest, base: Digest }).optional(),
});
export type GateEntry = z.infer<typeof GateEntry>;

/** What the log said of a run that failed. */
const KnownFailure = z.object({
  run: z.string(),
  tree: z.string(),
  bundle: Digest.optional(),
  configuration: Digest.optional(),
  failed: z.array(z.string()),
});
export type KnownFailure = z.infer<typeof KnownFailure>;

const Memory = z.object({
  format: z.literal("assay.publisher/1"),
  /** No run is expected for a day that began before this time. */
  since: z.number(),
  /** The last entry of the log that the publisher has seen. Every later log must have this entry. */
  log: Digest.nullable().default(null),
  /** The failures of the latest runs, and those that the log has lost in a gap. The lost ones go on counting. */
  recentFailures: z.array(KnownFailure).default([]),
  lostFailures: z.array(KnownFailure).default([]),
  /** Since when the controller has not answered. */
  silentSince: z.number().nullable().default(null),
  /** The times of the last hour's writes to GitHub. */
  writes: z.array(z.number()).default([]),
  /** For each commit and each day, the digest of all that its check rests on. */
  commits: z.record(z.string(), Digest).default({}),
  days: z.record(z.string(), Digest).default({}),
  /** By head. */
  gates: z.record(z.string(), GateEntry).default({}),
  /** The commit of the last day that passed. */
  lastPass: z.string().nullable().default(null),
  /** Whether the last day did not pass. */
  ailing: z.boolean().default(false),
  /** The keys of the latest notices. */
  told: z.array(z.string()).default([]),
  /** The notices that the webhook has yet to take. */
  outbox: z.array(z.string()).default([]),
});
export type Memory = z.infer<typeof Memory>;

export function readMemory(path: string, now: number): Memory {
  if (!existsSync(path)) return Memory.parse({ format: "assay.publisher/1", since: now });
  return orBlock("state-damaged", `${path} cannot be read`, () => Memory.parse(JSON.parse(readFileSync(path, "utf8"))));
}

export function writeMemory(path: string, memory: Memory): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, JSON.stringify(memory));
}
