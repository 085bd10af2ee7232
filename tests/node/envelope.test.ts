import { createPrivateKey, createPublicKey, sign } from "node:crypto";
import fc from "fast-check";
import nacl from "tweetnacl";
import { expect, test } from "vitest";
import { canonicalJson } from "../../dist/evidence-schema/digest.js";
import { openEnvelope, preAuthEncoding, signEnvelope } from "../../dist/evidence-schema/envelope.js";
import { keyId, newSigningKey } from "../../dist/evidence-schema/keys.js";

// The example key of RFC 8037, appendix A.
const jwk = {
  kty: "OKP",
  crv: "Ed25519",
  d: "nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A",
  x: "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo",
};
const key = createPrivateKey({ key: jwk, format: "jwk" });
const open = (envelope) => openEnvelope(JSON.stringify(envelope), createPublicKey(key));

test("the encodings are those of the specifications", async () => {
  const encoded = preAuthEncoding("http://example.com/HelloWorld", Buffer.from("hello world"));
  expect(encoded.toString()).toBe("DSSEv1 29 http://example.com/HelloWorld 11 hello world");
  expect(await keyId(key)).toBe("kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k");
  expect(canonicalJson({ a: 4.5, 9: 1e30, 10: -0 })).toBe('{"10":0,"9":1e+30,"a":4.5}');
});

test("a second implementation of Ed25519 makes the same signature", async () => {
  const { secretKey } = nacl.sign.keyPair.fromSeed(Buffer.from(jwk.d, "base64url"));
  const agrees = fc.asyncProperty(fc.uint8Array(), async (bytes) => {
    const envelope = JSON.parse(await signEnvelope(Buffer.from(bytes), key));
    const message = Buffer.concat([Buffer.from(`DSSEv1 28 application/vnd.in-toto+json ${bytes.length} `), bytes]);
    expect(envelope.signatures[0].sig).toBe(Buffer.from(nacl.sign.detached(message, secretKey)).toString("base64"));
    expect(await open(envelope)).toEqual(Buffer.from(bytes));
  });
  await fc.assert(agrees, { seed: 1, numRuns: 15 });
});

test("an envelope may use either alphabet, and carry signatures that are not ours", async () => {
  const payload = Buffer.from([0xfb, 0xff, 0xfe]);
  const { signatures, payloadType } = JSON.parse(await signEnvelope(payload, key));
  const other = { sig: sign(null, payload, newSigningKey()).toString("base64") };
  const envelope = {
    payloadType,
    payload: payload.toString("base64url"),
    signatures: [other, ...signatures],
    extra: 1,
  };
  expect(await open(envelope)).toEqual(payload);
});

test.each([
  ["junk in its base64", (envelope) => ({ payload: `!${envelope.payload}` }), /not base64/],
  ["another type", () => ({ payloadType: "text/plain" }), /payloadType/],
  ["no signature", () => ({ signatures: [] }), /no valid signature/],
])("an envelope with %s is refused", async (_name, change, reason) => {
  const envelope = JSON.parse(await signEnvelope(Buffer.from("{}"), key));
  await expect(open({ ...envelope, ...change(envelope) })).rejects.toThrow(reason);
});
