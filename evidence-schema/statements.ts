/** What each role signs: in-toto Statements with assay's own predicates. */
import type { KeyObject } from "node:crypto";
import * as z from "zod";
import { Blocked, BlockedCode, Cause, messageOf } from "./blocked.ts";
import { Candidate, Source } from "./candidate.ts";
import { canonicalJson, Digest, sha256 } from "./digest.ts";
import { Envelope, openEnvelope, signEnvelope } from "./envelope.ts";
import { RuleId, RuleStatus, ScenarioId } from "./manifest.ts";
import { Result, Shard, Verdict } from "./verdict.ts";

const Time = z.iso.datetime();
const PublicKeyPem = z.string().startsWith("-----BEGIN PUBLIC KEY-----");

export const Approval = z
  .object({
    version: z.int().positive(),
    /** The digest of the approval that this one replaces. */
    previous: Digest.nullable(),
    /** A successor: it holds for this pull request alone, and for all once that has merged. */
    pull: z.int().positive().optional(),
    /** Made with throw-away keys by the run itself, so it proves nothing to anyone else. It has no repository. */
    selfApproved: z.boolean(),
    repository: z.string().min(1).nullable(),
    notBefore: Time,
    notAfter: Time,
    bundle: Digest,
    configuration: Digest,
    /** The effective configuration itself. It is not parsed here, so that a later default cannot change its digest. */
    settings: z.record(z.string(), z.json()),
    /** Every rule of the bundle, and whether it counts. */
    rules: z.record(RuleId, RuleStatus),
    /** If set, a pull request that breaks a proposed rule which its base keeps makes the gate's check red. */
    noRegressions: z.literal(true).optional(),
    /** The images whose revision label the owner vouches for, by digest. */
    images: z.array(Digest).optional(),
    /** If set, a run of a published release is posted too, under a check name of its own. */
    releases: z.literal(true).optional(),
    keys: z.object({ controller: PublicKeyPem, provider: PublicKeyPem, judge: PublicKeyPem }),
  })
  .refine(({ settings, configuration }) => sha256(canonicalJson(settings)) === configuration, {
    error: "its settings are not the configuration that it names",
  });
export type Approval = z.infer<typeof Approval>;

/** `approval` is the digest of the approval's payload. */
export const RunRef = z.object({ run: z.string().regex(/^[\w-]{1,64}$/), approval: Digest });
export type RunRef = z.infer<typeof RunRef>;

export const Provenance = RunRef.extend({
  source: Source,
  /** Of a commit from a local folder: its real path, and the URL that it was cloned from. Version 0.1.0 noted none. */
  aliases: z.array(z.string()).optional(),
  artifact: Digest,
  /** An artifact may come from the cache. The next three fields tell of the build that made it. */
  builtAt: Time,
  /** Empty for what is not Python. */
  python: z.string(),
  /** Whether none of the candidate's code ran outside the sandbox. */
  sandboxed: z.boolean(),
});
export type Provenance = z.infer<typeof Provenance>;

export const Binding = RunRef.extend({
  startedAt: Time,
  candidate: Candidate,
  bundle: Digest,
  configuration: Digest,
  scenarios: z.array(ScenarioId).min(1),
  shard: Shard.optional(),
  seed: z.string(),
  /** Whether the candidate runs in the sandbox, under the memory cap. */
  sandboxed: z.boolean(),
  /** Whether the controller's probes of the provider take the same route as the candidate's calls. */
  probes: z.enum(["inside", "outside"]),
  /** The version of each package that is installed in the candidate, if the controller can list them. */
  packages: z.record(z.string(), z.string()).optional(),
});
export type Binding = z.infer<typeof Binding>;

export const Witness = RunRef.extend({ calls: z.int().nonnegative(), sha256: Digest });

export const Seal = RunRef.extend({
  sealedAt: Time,
  entries: z.int().nonnegative(),
  files: z.record(z.string(), Digest),
  /** Why the run ended early, if it did. */
  aborted: Cause.nullable(),
  /** When, by the record's clock. */
  abortedMs: z.number().optional(),
});
export type Seal = z.infer<typeof Seal>;

/** What ended a run early, and when by the record's clock. It is written at once, in case the controller dies before the seal. */
export const Abort = Cause.extend({ atMs: z.number() });
export type Abort = z.infer<typeof Abort>;

export const AttemptEvent = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("began"),
    /** What was asked for, such as `release latest`. */
    asked: z.string(),
    /** The id of the owner's key, and the approval's own fields. */
    owner: z.string(),
    selfApproved: z.boolean(),
    repository: z.string().nullable(),
    version: z.int(),
    /** Absent from the entries of version 0.1.0. */
    bundle: Digest.optional(),
    configuration: Digest.optional(),
    /** It stands for the day on which it began. */
    daily: z.boolean().optional(),
    /** What was asked of git. A run that cannot merge or build it is never bound. */
    git: z.object({ ref: z.string(), base: z.string().optional() }).optional(),
    filtered: z.boolean().optional(),
    /** The pull request that its approval is for. */
    pull: z.int().optional(),
    /** The pull request for whose check the gate began the run. It only informs. */
    forPull: z.int().optional(),
  }),
  /** Logged before the ticket is issued. */
  z.object({ kind: z.literal("bound"), candidate: Candidate, source: Source.nullable(), binding: Digest }),
  z.object({
    kind: z.literal("ended"),
    seal: Digest.nullable(),
    result: Result,
    /** The required rules that failed, whatever the result. */
    failed: z.array(RuleId),
    blocked: z.array(BlockedCode),
    /** Of a daily run: the proposed rules that failed. They only inform. */
    failedProposed: z.array(RuleId).optional(),
  }),
  /** Its controller died, and a later one cleaned up. */
  z.object({
    kind: z.literal("abandoned"),
    /** The SHA-256 of the archive of what it left. Absent if it left nothing, and from the entries of version 0.1.0. */
    archive: Digest.optional(),
    /** The required rules that failed in that archive. Absent if it was not judged. */
    failed: z.array(RuleId).optional(),
  }),
  /** Logged before the retention removes the run's evidence. From then on, this entry stands for that evidence. */
  z.object({
    kind: z.literal("pruned"),
    /** Every rule that failed in the evidence, also the proposed ones: the owner may require those later. */
    failed: z.array(RuleId),
    /** Whether the evidence was still the one that the log names. Only then can `failed` be known to be complete. */
    wasWhole: z.boolean(),
  }),
]);
export type AttemptEvent = z.infer<typeof AttemptEvent>;

/** One link of the attempt log. `previous` is the digest of the file before it, and `key` the one that signs it. */
export const Attempt = RunRef.extend({
  index: z.int().nonnegative(),
  previous: Digest.nullable(),
  at: Time,
  key: PublicKeyPem,
  event: AttemptEvent,
});
export type Attempt = z.infer<typeof Attempt>;

/** The owner's word that one attempt no longer counts against later passes. It makes no pass of that attempt. */
export const Waiver = RunRef.extend({ reason: z.string().trim().min(1).max(500), at: Time });
export type Waiver = z.infer<typeof Waiver>;

/** A file of the log that does not verify, or does not follow the file before it. `after` is the digest of that file. */
export const LogBreak = z.object({ name: z.string(), digest: Digest, after: Digest.nullable() });
export type LogBreak = z.infer<typeof LogBreak>;

/** The owner's word that the log may be used though entries are lost. It covers exactly the losses that it names. */
export const Gap = z.object({
  key: PublicKeyPem,
  at: Time,
  reason: Waiver.shape.reason,
  breaks: z.array(LogBreak),
  /** Set if the log lacks an entry that the publisher has `seen`. `head` is the log's last entry at the signing. */
  cut: z.object({ seen: Digest, head: Digest.nullable() }).optional(),
});
export type Gap = z.infer<typeof Gap>;

export const PREDICATES = {
  approval: Approval,
  provenance: Provenance,
  binding: Binding,
  witness: Witness,
  sites: Witness,
  seal: Seal,
  verdict: Verdict,
  attempt: Attempt,
  waiver: Waiver,
  gap: Gap,
};
export type StatementKind = keyof typeof PREDICATES;
export type Predicate<Kind extends StatementKind> = z.infer<(typeof PREDICATES)[Kind]>;

const STATEMENT_TYPE = "https://in-toto.io/Statement/v1";

export function predicateType(kind: StatementKind): string {
  return `urn:assay:${kind}:v1`;
}

/** A statement, its envelope as text, and the digest of its payload, by which others refer to it. */
export interface Signed<T> {
  readonly predicate: T;
  readonly envelope: string;
  readonly digest: string;
}

/** `subjects` (name to SHA-256) are there for other in-toto tools. The judge reads the predicate. */
export async function signStatement<Kind extends StatementKind>(
  kind: Kind,
  predicate: Predicate<Kind>,
  subjects: Readonly<Record<string, string>>,
  key: KeyObject,
): Promise<Signed<Predicate<Kind>>> {
  const subject = Object.entries(subjects).map(([name, digest]) => ({ name, digest: { sha256: digest } }));
  const statement = { _type: STATEMENT_TYPE, subject, predicateType: predicateType(kind), predicate };
  const payload = Buffer.from(JSON.stringify(statement));
  return { predicate, envelope: await signEnvelope(payload, key), digest: sha256(payload) };
}

export async function openStatement<Kind extends StatementKind>(
  kind: Kind,
  envelope: string,
  key: KeyObject,
): Promise<Signed<Predicate<Kind>>> {
  const Statement = z.object({
    _type: z.literal(STATEMENT_TYPE),
    predicateType: z.literal(predicateType(kind)),
    predicate: z.unknown(),
  });
  try {
    const payload = await openEnvelope(envelope, key);
    const predicate = PREDICATES[kind].parse(Statement.parse(JSON.parse(payload.toString())).predicate);
    return { predicate: predicate as Predicate<Kind>, envelope, digest: sha256(payload) };
  } catch (error) {
    throw new Blocked("proof-invalid", `The ${kind} does not verify: ${messageOf(error)}`);
  }
}

type OwnersKind = "approval" | "waiver" | "gap";

/** A statement by any of the trusted keys, and that key. There are several after the owner has rotated theirs. */
export function openOwners<Kind extends OwnersKind>(
  kind: Kind,
  envelope: string,
  owners: readonly KeyObject[],
): Promise<[Signed<Predicate<Kind>>, KeyObject]> {
  const open = async (owner: KeyObject): Promise<[Signed<Predicate<Kind>>, KeyObject]> => [
    await openStatement(kind, envelope, owner),
    owner,
  ];
  return Promise.any(owners.map(open)).catch((error: unknown) => {
    throw new Blocked("proof-invalid", messageOf(error));
  });
}

/** The statements among these that a trusted owner has signed. The others are left out. */
export async function openAll<Kind extends OwnersKind>(
  kind: Kind,
  envelopes: readonly string[],
  owners: readonly KeyObject[],
): Promise<Signed<Predicate<Kind>>[]> {
  const opened = await Promise.allSettled(envelopes.map((each) => openOwners(kind, each, owners)));
  return opened.flatMap((each) => (each.status === "fulfilled" ? [each.value[0]] : []));
}

export async function openApproval(envelope: string, owners: readonly KeyObject[]): Promise<Signed<Approval>> {
  return (await openOwners("approval", envelope, owners))[0];
}

/** Nothing is proven of what this gives. It is for showing an approval, and for runs that approve themselves. */
export function unverifiedApproval(envelope: string): Signed<Approval> {
  const payload = Buffer.from(Envelope.parse(JSON.parse(envelope)).payload, "base64");
  const { predicate } = z.object({ predicate: Approval }).parse(JSON.parse(String(payload)));
  return { predicate, envelope, digest: sha256(payload) };
}

export function checkValidity({ notBefore, notAfter }: Approval, time: string): void {
  if (Date.parse(time) < Date.parse(notBefore) || Date.parse(time) > Date.parse(notAfter)) {
    throw new Blocked("approval-expired", `The approval holds from ${notBefore} to ${notAfter}, not at ${time}.`);
  }
}
