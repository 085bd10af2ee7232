import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, randomBytes } from "node:crypto";
import { calculateJwkThumbprint } from "jose/jwk/thumbprint";

export function newSigningKey(): KeyObject {
  return generateKeyPairSync("ed25519").privateKey;
}

/** A key that opens one door for one run. Hex needs no escape in JSON or a URL, so a recorder always recognises it. */
export function newAccessKey(): string {
  return randomBytes(24).toString("hex");
}

function publicHalf(key: KeyObject): KeyObject {
  return key.type === "public" ? key : createPublicKey(key);
}

export function publicPem(key: KeyObject): string {
  return publicHalf(key).export({ type: "spki", format: "pem" }).toString();
}

export function privatePem(key: KeyObject): string {
  return key.export({ type: "pkcs8", format: "pem" }).toString();
}

function ed25519(key: KeyObject): KeyObject {
  if (key.asymmetricKeyType !== "ed25519") throw new Error(`it is an ${key.asymmetricKeyType} key, not Ed25519`);
  return key;
}

export function parsePublicKey(pem: string): KeyObject {
  return ed25519(createPublicKey(pem));
}

export function parsePrivateKey(pem: string): KeyObject {
  return ed25519(createPrivateKey(pem));
}

/** The RFC 7638 thumbprint. */
export function keyId(key: KeyObject): Promise<string> {
  return calculateJwkThumbprint(publicHalf(key).export({ format: "jwk" }));
}
