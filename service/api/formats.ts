/** What the controller's service and its callers say to each other. */
import * as z from "zod";
import { BlockedCode, Cause } from "../../evidence-schema/blocked.ts";
import { Digest } from "../../evidence-schema/digest.ts";
import { RunRef } from "../../evidence-schema/statements.ts";
import { Ticket } from "../../evidence-schema/ticket.ts";
import type { LogSource } from "../../platform/log/pages.ts";
import { Schedule } from "./calendar.ts";

/**
 * A verifier's token only claims. A publisher's token reads, and sends heartbeats. An operator's reads, and gives orders.
 * A viewer's opens only the overview and the metrics.
 */
export const TOKEN_KINDS = ["claim", "publisher", "operator", "viewer"] as const;
export type TokenKind = (typeof TOKEN_KINDS)[number];

/** The service refuses a WebSocket with this header. So `doctor` can tell that its handshake got past every proxy. */
export const GATEWAY_HEADER = "assay-gateway";

/** The name of one commit. It has none of the characters to which git gives a meaning in a refspec or a flag. */
export const GitRef = z
  .string()
  .max(255)
  .refine((ref) => !/^[-+]|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|^$/u.test(ref), "not a commit's id, a branch or a tag");
export const ReleaseName = z.string().regex(/^(latest|\d[\w.]{0,60})$/, "not a version such as 1.58.2, or latest");

/** The candidates that the service builds itself. */
const BUILT_CANDIDATES = [
  /** The head of the followed branch, or the latest release's tag, when the run begins. */
  z.object({ kind: z.literal("followed") }),
  /** With `base`, the candidate is the merge of `ref` into `base`. */
  z.object({ kind: z.literal("commit"), ref: GitRef, base: GitRef.optional() }),
  z.object({ kind: z.literal("release"), version: ReleaseName }),
] as const;
/** A candidate that `assay prepare` has started on another controller. */
const Prepared = z.object({ kind: z.literal("prepared") });
/** A pull request, at the head that it has when the order arrives. */
const Pull = z.object({ kind: z.literal("pull"), number: z.int().positive() });

/** What an operator asks the service to run. */
export const Order = z.strictObject({
  candidate: z.discriminatedUnion("kind", [...BUILT_CANDIDATES, Pull, Prepared.extend({ ticket: Ticket })]),
  only: z.array(z.string().max(100)).max(100).default([]),
  /** Whether the service runs the verifier itself. By default, the same as for the daily run. */
  here: z.boolean().optional(),
});
export type Order = z.infer<typeof Order>;

export const Job = z.object({
  /** Also the id of the job's run. */
  id: RunRef.shape.run,
  queuedAt: z.iso.datetime(),
  candidate: z.discriminatedUnion("kind", [...BUILT_CANDIDATES, Prepared]),
  only: z.array(z.string()),
  here: z.boolean(),
  /** Present on a job of the gate: its pull request, and the digest of the approval under which it runs. */
  gate: z.object({ pull: z.int(), approval: Digest }).optional(),
  /** A `waiting` job has been built, and needs a verifier to claim it. */
  state: z.enum(["queued", "waiting", "claimed", "running", "ended"]),
  /** Why the job was blocked. That may have happened before there was any evidence. */
  blockers: z.array(Cause),
  /** The SHA-256 of the evidence archive, once the archive is safe on the controller's disk. */
  archive: Digest.nullable(),
});
export type Job = z.infer<typeof Job>;

export function isDaily({ candidate, only }: Pick<Job, "candidate" | "only">): boolean {
  return candidate.kind === "followed" && only.length === 0;
}

/** A job that is built, or about to be, and that no verifier has claimed yet. */
export function awaitsClaim({ here, state }: Job): boolean {
  return !here && (state === "queued" || state === "waiting");
}

export const Claim = z.strictObject({
  /** A manual claim gets the oldest job that waits. Any other claim gets the daily run. */
  manual: z.boolean(),
  /** The digest of the bundle that the verifier has. */
  bundle: Digest,
});
export type Claim = z.infer<typeof Claim>;

/** `bundle` comes with the ticket when the verifier's own bundle is not the approved bundle. */
export const ClaimAnswer = z.object({ job: Job, ticket: Ticket.optional(), bundle: z.base64().optional() });
export type ClaimAnswer = z.infer<typeof ClaimAnswer>;

/** An approval's envelope, and its bundle in base64. */
export const ApprovalWithBundle = z.object({ approval: z.string(), bundle: z.string() });
export type ApprovalWithBundle = z.infer<typeof ApprovalWithBundle>;

/** What a publisher says of itself after each round. */
export const Heartbeat = z.object({
  approval: Digest,
  version: z.int(),
  trouble: z.string().max(2000).nullable(),
  code: BlockedCode.optional(),
  /** The last entry of the attempt log that it has seen. */
  log: Digest.nullable().optional(),
});
export type Heartbeat = z.infer<typeof Heartbeat>;

export const GateStatus = z.object({
  branch: z.string(),
  /** The repository from which an author fetches the commits. */
  location: z.string(),
  /** The service's public address. Absent if the gate runs as a workflow. */
  url: z.string().optional(),
  /** The envelopes of the successors that wait for their pull requests to merge. */
  successors: z.array(z.string()),
  /** The pull requests that run only when an operator asks. */
  held: z.array(z.int()),
  /** Why the last poll of GitHub failed, or why the last run could not begin. */
  trouble: Cause.nullable(),
});
export type GateStatus = z.infer<typeof GateStatus>;

/** The state of any controller, with a service or without. The envelopes are signed. The rest is only its word. */
export const ControllerState = z.object({
  /** The envelope of the approval in force. */
  approval: z.string().nullable(),
  waivers: z.array(z.string()),
  gaps: z.array(z.string()).default([]),
  /** The digest of the attempt log's last entry. */
  log: Digest.nullable(),
  disk: z.object({ free: z.number(), low: z.boolean() }),
  jobs: z.array(Job),
  /** Present if the service gates pull requests. */
  gate: GateStatus.optional(),
});
export type ControllerState = z.infer<typeof ControllerState>;

export const Status = ControllerState.extend({
  format: z.literal("assay.status/1"),
  follows: z.string(),
  /** The followed commit that was last prebuilt, and why that failed if it did. */
  ahead: z.object({ commit: z.string().nullable(), blockers: z.array(Cause) }).nullable(),
  here: z.boolean(),
  schedule: Schedule.optional(),
  gateway: z.string(),
  publisher: Heartbeat.extend({ at: z.iso.datetime() }).nullable(),
});
export type Status = z.infer<typeof Status>;

/** A controller's records, from its folder or through its service. Undefined means that it has no such item. */
export interface Records extends LogSource {
  /** The service's URL, or the path of the folder. */
  readonly address: string;
  state(): Promise<ControllerState>;
  /** The runs that keep the candidate's storage. */
  keptStorage(): Promise<string[]>;
  evidence(run: string): Promise<Buffer | undefined>;
  bundle(digest: string): Promise<Buffer | undefined>;
  /** Whether the run's controller is known to live. Only a folder can tell. A service tells through its jobs. */
  isUnderWay?(run: string): boolean;
}
