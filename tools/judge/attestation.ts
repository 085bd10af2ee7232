/** A verdict in the forms that other tools verify. */
import type { KeyObject } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { bytesOf } from "../../evidence-schema/bulk.ts";
import { Envelope } from "../../evidence-schema/envelope.ts";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { parsePublicKey, publicPem } from "../../evidence-schema/keys.ts";
import { type Approval, openStatement, signStatement } from "../../evidence-schema/statements.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";

/** The subject is the artifact, so that cosign can tie the verdict to it. */
export async function signVerdict(verdict: Verdict, key: KeyObject): Promise<string> {
  const artifact = verdict.candidate?.artifact;
  const subjects = {
    ...(artifact && { candidate: artifact }),
    ...(verdict.approval && { approval: verdict.approval }),
  };
  return (await signStatement("verdict", verdict, subjects, key)).envelope;
}

function gist({ result, seal, approval, candidate, omitted }: Verdict): unknown {
  return { result, seal, approval, candidate, omitted };
}

/** The verdict that lies in the evidence is passed on only if it is what the judge says now. */
export async function signedVerdict(
  evidence: Evidence,
  approval: Approval,
  verdict: Verdict,
  key?: KeyObject,
): Promise<string> {
  if (key) {
    if (publicPem(key) !== approval.keys.judge)
      throw new Blocked("key-unusable", "This is not the approved judge's key.");
    return signVerdict(verdict, key);
  }
  const envelope = String(await bytesOf(evidence.get(FILES.verdict)));
  if (!envelope) throw new Blocked("key-unusable", "The evidence has no signed verdict. Give --key the judge's key.");
  const { predicate: signed } = await openStatement("verdict", envelope, parsePublicKey(approval.keys.judge));
  if (!isDeepStrictEqual(gist(signed), gist(verdict))) {
    const why = verdict.blockers.map(({ reason }) => ` ${reason}`).join("");
    throw new Blocked(
      "proof-foreign",
      `The signed ${signed.result} is not the verdict on this evidence, which is ${verdict.result}.${why}`,
    );
  }
  return envelope;
}

/** cosign takes a key id in a bundle for an SSH fingerprint, so ours is left out. It is only a hint. */
export function sigstoreBundle(envelope: string): string {
  const { signatures, ...signed } = Envelope.parse(JSON.parse(envelope));
  return `${JSON.stringify({
    mediaType: "application/vnd.dev.sigstore.bundle.v0.3+json",
    verificationMaterial: { publicKey: { hint: "judge" } },
    dsseEnvelope: { ...signed, signatures: signatures.map(({ sig }) => ({ sig })) },
  })}\n`;
}
