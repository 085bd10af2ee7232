/** What each role signs: in-toto Statements with assay's own predicates. */
import type { KeyObject } from "node:crypto";
import { z } from "zod";
import { Blocked, Cause, messageOf } from "./blocked.ts";
import { Digest, sha256 } from "./digest.ts";
import { openEnvelope, signEnvelope } from "./envelope.ts";
import { RuleId, RuleStatus, ScenarioId } from "./manifest.ts";
import { Candidate, Verdict } from "./verdict.ts";

const Time = z.iso.datetime();
const PublicKeyPem = z.string().startsWith("-----BEGIN PUBLIC KEY-----");

export const Approval = z.object({
  version: z.int().positive(),
  /** Made with throw-away keys by the run itself, so it proves nothing to anyone else. */
  selfApproved: z.boolean(),
  notBefore: Time,
  notAfter: Time,
  bundle: Digest,
  configuration: Digest,
  /** The roster: every rule of the bundle, and whether it counts. */
  rules: z.record(RuleId, RuleStatus),
  keys: z.object({ controller: PublicKeyPem, provider: PublicKeyPem, judge: PublicKeyPem }),
});
export type Approval = z.infer<typeof Approval>;

/** `approval` is the digest of the approval's payload. */
export const RunRef = z.object({ run: z.string().regex(/^[\w-]{1,64}$/), approval: Digest });
export type RunRef = z.infer<typeof RunRef>;

export const Binding = RunRef.extend({
  startedAt: Time,
  candidate: Candidate,
  bundle: Digest,
  configuration: Digest,
  scenarios: z.array(ScenarioId).min(1),
  seed: z.string(),
  /** Whether the controller's probes of the provider take the same route as the candidate's calls. */
  probes: z.enum(["inside", "outside"]),
});
export type Binding = z.infer<typeof Binding>;

export const Witness = RunRef.extend({ calls: z.int().nonnegative(), sha256: Digest });

export const Seal = RunRef.extend({
  sealedAt: Time,
  entries: z.int().nonnegative(),
  files: z.record(z.string(), Digest),
  /** Why the run ended early, if it did. */
  aborted: Cause.nullable(),
});
export type Seal = z.infer<typeof Seal>;

export const PREDICATES = { approval: Approval, binding: Binding, witness: Witness, seal: Seal, verdict: Verdict };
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
