/** What the publisher keeps between rounds. If it is lost, checks are updated again and a notice may repeat. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { orBlock } from "../evidence-schema/blocked.ts";
import { Digest } from "../evidence-schema/digest.ts";
import { replaceFile } from "../platform/files.ts";

const Memory = z.object({
  format: z.literal("assay.publisher/1"),
  /** No run is expected for a day that began before this. */
  since: z.number(),
  /** The last entry of the log that it has seen. Every later log must have it. */
  log: Digest.nullable().default(null),
  /** For each commit and each day, the digest of all that its check rests on. */
  commits: z.record(z.string(), Digest).default({}),
  days: z.record(z.string(), Digest).default({}),
  /** For each open head: its check's digest once that is posted, and the digest of the base and approval then. */
  gates: z
    .record(
      z.string(),
      z.object({
        pull: z.int(),
        queued: z.boolean(),
        grounds: Digest,
        conclusion: z.string().optional(),
        posted: Digest.nullable(),
      }),
    )
    .default({}),
  lastPass: z.string().nullable().default(null),
  ailing: z.boolean().default(false),
  /** The keys of the latest notices, and the texts that the webhook has yet to take. */
  told: z.array(z.string()).default([]),
  outbox: z.array(z.string()).default([]),
});
export type Memory = z.infer<typeof Memory>;

export function readMemory(path: string, now: number): Memory {
  if (!existsSync(path)) return Memory.parse({ format: "assay.publisher/1", since: now });
  return orBlock("internal-error", `${path} cannot be read`, () =>
    Memory.parse(JSON.parse(readFileSync(path, "utf8"))),
  );
}

export function writeMemory(path: string, memory: Memory): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, JSON.stringify(memory));
}
