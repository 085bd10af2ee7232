/** DSSE 1.0 envelopes, signed with Ed25519. */
import { type KeyObject, sign, verify } from "node:crypto";
import * as z from "zod";
import { keyId } from "./keys.ts";

const PAYLOAD_TYPE = "application/vnd.in-toto+json";

/** Node skips junk in base64, so only text that survives the round trip is taken, in either alphabet. */
const Base64 = z.string().refine((text) => {
  const urlSafe = text
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replace(/={1,2}$/, "");
  return Buffer.from(text, "base64").toString("base64url") === urlSafe;
}, "not base64");

export const Envelope = z.object({
  payloadType: z.literal(PAYLOAD_TYPE),
  payload: Base64,
  signatures: z.array(z.object({ keyid: z.string().optional(), sig: Base64 })).max(16),
});

export function preAuthEncoding(type: string, body: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${Buffer.byteLength(type)} ${type} ${body.length} `), body]);
}

/** Gives the envelope as the text of its file. */
export async function signEnvelope(payload: Buffer, key: KeyObject): Promise<string> {
  const sig = sign(null, preAuthEncoding(PAYLOAD_TYPE, payload), key).toString("base64");
  const signatures = [{ keyid: await keyId(key), sig }];
  return `${JSON.stringify({ payloadType: PAYLOAD_TYPE, payload: payload.toString("base64"), signatures })}\n`;
}

/** Gives the very bytes that `key` signed, or throws. A `keyid` can only rule a signature out. */
export async function openEnvelope(text: string, key: KeyObject): Promise<Buffer> {
  const envelope = Envelope.parse(JSON.parse(text));
  const payload = Buffer.from(envelope.payload, "base64");
  const signed = preAuthEncoding(envelope.payloadType, payload);
  const id = await keyId(key);
  const valid = envelope.signatures.some(
    ({ keyid, sig }) => (!keyid || keyid === id) && verify(null, signed, key, Buffer.from(sig, "base64")),
  );
  if (!valid) throw new Error(`it has no valid signature by the key ${id}`);
  return payload;
}
