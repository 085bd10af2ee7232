/** What the controller's service and its callers say to each other. */
import * as z from "zod";
import type { LogEntry } from "../../evidence-schema/attempts.ts";
import { Cause } from "../../evidence-schema/blocked.ts";
import { Digest } from "../../evidence-schema/digest.ts";
import { RunRef } from "../../evidence-schema/statements.ts";
import { Ticket } from "../../evidence-schema/ticket.ts";

/** A verifier's token only claims, a publisher's only reads, and an operator's does all but claim. */
export const TOKEN_KINDS = ["claim", "publisher", "operator"] as const;
export type TokenKind = (typeof TOKEN_KINDS)[number];

/** By this, `doctor` can tell that a WebSocket's handshake came all the way through a proxy. */
export const GATEWAY_HEADER = "assay-gateway";

/** One name. In a refspec, git would give some of the other characters a meaning. */
export const GitRef = z
  .string()
  .max(255)
  .refine((ref) => !/^[-+]|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|^$/u.test(ref), "not a commit's id, a branch or a tag");
export const ReleaseName = z.string().regex(/^(latest|\d[\w.]{0,60})$/, "not a version such as 1.58.2, or latest");

const BUILT = [
  /** The head of the followed branch, or the latest release's tag, when the run begins. */
  z.object({ kind: z.literal("followed") }),
  /** With `base`, it is the merge of `ref` into that. */
  z.object({ kind: z.literal("commit"), ref: GitRef, base: GitRef.optional() }),
  z.object({ kind: z.literal("release"), version: ReleaseName }),
] as const;
const Prepared = z.object({ kind: z.literal("prepared") });
/** As it is when it is asked for. */
const Pull = z.object({ kind: z.literal("pull"), number: z.int().positive() });

export const Order = z.strictObject({
  candidate: z.discriminatedUnion("kind", [...BUILT, Pull, Prepared.extend({ ticket: Ticket })]),
  only: z.array(z.string().max(100)).max(100).default([]),
  /** Whether the service runs the verifier itself. By default, as it does for the daily run. */
  here: z.boolean().optional(),
});
export type Order = z.infer<typeof Order>;

export const Job = z.object({
  /** The id of its run too. */
  id: RunRef.shape.run,
  queuedAt: z.iso.datetime(),
  candidate: z.discriminatedUnion("kind", [...BUILT, Prepared]),
  only: z.array(z.string()),
  here: z.boolean(),
  /** Of a job of the gate: which pull request it is for, and under which approval. */
  gate: z.object({ pull: z.int(), approval: Digest }).optional(),
  /** A `waiting` job has been built, and needs a verifier to claim it. */
  state: z.enum(["queued", "waiting", "claimed", "running", "ended"]),
  /** Why it was blocked, which may have been before there was any evidence. */
  blockers: z.array(Cause),
  /** The SHA-256 of its evidence archive, once that is safe on the controller's disk. */
  archive: Digest.nullable(),
});
export type Job = z.infer<typeof Job>;

export function isDaily({ candidate, only }: Pick<Job, "candidate" | "only">): boolean {
  return candidate.kind === "followed" && only.length === 0;
}

/** A manual claim takes the oldest job that waits. Any other gets the day's run. `bundle` is the one that the verifier has. */
export const Claim = z.strictObject({ manual: z.boolean(), bundle: Digest });
export type Claim = z.infer<typeof Claim>;

/** `bundle` comes with the ticket when the verifier's own is not the approved one. */
export const ClaimAnswer = z.object({ job: Job, ticket: Ticket.optional(), bundle: z.base64().optional() });
export type ClaimAnswer = z.infer<typeof ClaimAnswer>;

/** An approval's envelope, and its bundle in base64. */
export const ApprovalWithBundle = z.object({ approval: z.string(), bundle: z.string() });
export type ApprovalWithBundle = z.infer<typeof ApprovalWithBundle>;

/** What a publisher says of itself after each round. */
export const Heartbeat = z.object({ approval: Digest, version: z.int(), trouble: z.string().max(2000).nullable() });
export type Heartbeat = z.infer<typeof Heartbeat>;

/** What any controller holds, with a service or without. The envelopes prove themselves, and the rest is only its word. */
export const ControllerState = z.object({
  approval: z.string().nullable(),
  waivers: z.array(z.string()),
  /** The digest of the attempt log's last entry. */
  log: Digest.nullable(),
  disk: z.object({ free: z.number(), low: z.boolean() }),
  jobs: z.array(Job),
  /** Of a service that gates pull requests. */
  gate: z
    .object({
      branch: z.string(),
      /** Where an author fetches the commits, and the service's public address. */
      location: z.string(),
      url: z.string(),
      successors: z.array(z.string()),
      /** The pull requests that run only when an operator asks. */
      held: z.array(z.int()),
      /** Why its last look at GitHub failed. */
      trouble: Cause.nullable(),
    })
    .optional(),
});
export type ControllerState = z.infer<typeof ControllerState>;

export const Status = ControllerState.extend({
  format: z.literal("assay.status/1"),
  follows: z.string(),
  /** The followed commit that was last built ahead, or why none could be. */
  ahead: z.object({ commit: z.string().nullable(), blockers: z.array(Cause) }).nullable(),
  here: z.boolean(),
  gateway: z.string(),
  publisher: Heartbeat.extend({ at: z.iso.datetime() }).nullable(),
});
export type Status = z.infer<typeof Status>;

/** A controller's records: its folder on this machine, or its service. Undefined is for what it does not have. */
export interface Records {
  /** As `--controller` names it. */
  readonly address: string;
  state(): Promise<ControllerState>;
  log(): Promise<LogEntry[]>;
  evidence(run: string): Promise<Buffer | undefined>;
  bundle(digest: string): Promise<Buffer | undefined>;
}
