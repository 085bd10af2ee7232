/** Writes evidence and its verdict in the forms that other tools verify. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { packArchive } from "../../evidence-schema/archive.ts";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { bytesOf } from "../../evidence-schema/bulk.ts";
import { Envelope } from "../../evidence-schema/envelope.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { parsePublicKey, publicPem } from "../../evidence-schema/keys.ts";
import { approvalIn } from "../../evidence-schema/shards.ts";
import { type Approval, openApproval, openStatement } from "../../evidence-schema/statements.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import { findBundle, isShipped } from "../../platform/bundle-store.ts";
import { makeEmptyFolder } from "../../platform/files.ts";
import { readPrivateKey } from "../../platform/key-file.ts";
import type { JudgedEvidence } from "../judge/paths.ts";
import { signVerdict } from "../judge/sign.ts";

export const JUDGE_KEY_FILE = "judge.pub.pem";
export const SIGSTORE_FILE = "verdict.sigstore.json";

function essentialsOf({ result, seal, approval, candidate, omitted }: Verdict): unknown {
  return { result, seal, approval, candidate, omitted };
}

/** The judge's process has ended by now. This one runs no bundle's code, so it can serve as the signer. */
async function signAfresh(verdict: Verdict, approval: Approval, keyFile: string): Promise<string> {
  const key = await readPrivateKey(keyFile);
  if (publicPem(key) !== approval.keys.judge)
    throw new Blocked("key-unusable", "This is not the approved judge's key.");
  return signVerdict(verdict, key);
}

/** The verdict that lies in the evidence is passed on only if it is what the judge says now. */
async function storedVerdict({ evidence, verdict }: JudgedEvidence, approval: Approval): Promise<string> {
  const envelope = String(await bytesOf(evidence.get(FILES.verdict)));
  if (!envelope) throw new Blocked("key-unusable", "The evidence has no signed verdict. Give --key the judge's key.");
  const { predicate: signed } = await openStatement("verdict", envelope, parsePublicKey(approval.keys.judge));
  if (isDeepStrictEqual(essentialsOf(signed), essentialsOf(verdict))) return envelope;
  const why = verdict.blockers.map(({ reason }) => ` ${reason}`).join("");
  const reason = `The signed ${signed.result} is not the verdict on this evidence, which is ${verdict.result}.${why}`;
  throw new Blocked("proof-foreign", reason);
}

/** cosign takes a key id in a bundle for an SSH fingerprint, so our key id, which is only a hint, is left out. */
function sigstoreBundle(envelope: string): string {
  const { signatures, ...signed } = Envelope.parse(JSON.parse(envelope));
  return `${JSON.stringify({
    mediaType: "application/vnd.dev.sigstore.bundle.v0.3+json",
    verificationMaterial: { publicKey: { hint: "judge" } },
    dsseEnvelope: { ...signed, signatures: signatures.map(({ sig }) => ({ sig })) },
  })}\n`;
}

/** With `keyFile`, the verdict is signed now. Gives the files' names, and the digest that cosign is to look for. */
export async function exportEvidence(
  judged: JudgedEvidence,
  out: string,
  keyFile: string | undefined,
  givenBundle: Buffer | undefined,
): Promise<{ files: string[]; subject: string }> {
  const { verdict, evidence, owners } = judged;
  const lacking = verdict.blockers.find(({ code }) => code === "shard-missing");
  if (lacking && !keyFile) throw new Blocked(lacking.code, lacking.reason);
  const { predicate: approval, digest } = await openApproval(approvalIn(evidence), owners);
  const envelope = keyFile ? await signAfresh(verdict, approval, keyFile) : await storedVerdict(judged, approval);
  // Whoever judges the export needs the bundle, unless every copy of assay has it.
  const bundle = isShipped(approval.bundle) ? undefined : (givenBundle ?? findBundle(approval.bundle));
  const files = {
    ...(bundle ? { "bundle.json": bundle } : {}),
    "evidence.tar.gz": await packArchive(evidence),
    [FILES.verdict]: envelope,
    [SIGSTORE_FILE]: sigstoreBundle(envelope),
    [JUDGE_KEY_FILE]: approval.keys.judge,
  };
  makeEmptyFolder(out);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(out, name), content);
  return { files: Object.keys(files), subject: verdict.candidate?.artifact ?? digest };
}
