import {
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  timingSafeEqual,
} from "node:crypto";
import { calculateJwkThumbprint } from "jose/jwk/thumbprint";
import { sha256 } from "./digest.ts";

/** The key goes by way of PEM, since Node 20 can deadlock while it exports a key object that its generator still shares. */
export function newSigningKey(): KeyObject {
  const { privateKey } = generateKeyPairSync("ed25519", {
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "pem" },
  });
  return createPrivateKey(privateKey);
}

/** A key or a token that admits its bearer to one endpoint. Hex needs no escape in JSON or a URL, so a recorder always recognises it. */
export function newAccessKey(): string {
  return randomBytes(24).toString("hex");
}

/** Whether an `Authorization` header carries this key. The comparison takes the same time wherever the two differ. */
export function hasBearerKey(header: string | undefined, key: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(header ?? "")), Buffer.from(sha256(`Bearer ${key}`)));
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
