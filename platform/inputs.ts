/** Reads the files that a user names. */
import type { KeyObject } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { Blocked, type BlockedCode, messageOf } from "../evidence-schema/blocked.ts";
import { parsePublicKey } from "../evidence-schema/keys.ts";
import { type Approval, openApproval, type Signed } from "../evidence-schema/statements.ts";
import { readUpTo } from "./streams.ts";

const MAX_TEXT_BYTES = 2 ** 20;
const MAX_BUNDLE_BYTES = 2 ** 24;

async function readBytes(path: string, limit: number): Promise<Buffer> {
  const bytes = await readUpTo(createReadStream(path), limit);
  if (!bytes) throw new Error(`it is larger than ${limit} bytes`);
  return bytes;
}

export async function readText(path: string): Promise<string> {
  return new TextDecoder("utf-8", { fatal: true }).decode(await readBytes(path, MAX_TEXT_BYTES));
}

function blockAs(code: BlockedCode, path: string, what: string): (error: unknown) => never {
  return (error) => {
    throw new Blocked(code, `${path} cannot be used as ${what}: ${messageOf(error)}`);
  };
}

export function readPublicKey(path: string, code: BlockedCode = "trust-unusable"): Promise<KeyObject> {
  return readText(path)
    .then(parsePublicKey)
    .catch(blockAs(code, path, "a public key"));
}

export function readTrust(paths: readonly string[]): Promise<KeyObject[]> {
  return Promise.all(paths.map((path) => readPublicKey(path)));
}

export function keyFiles(folder: string, role: string): { secret: string; public: string } {
  return { secret: join(folder, `${role}.pem`), public: join(folder, `${role}.pub.pem`) };
}

export function tokenFile(folder: string, kind: string): string {
  return join(folder, `${kind}.token`);
}

export async function readToken(path: string): Promise<string> {
  const token = await readText(path).catch(blockAs("token-refused", path, "a token"));
  if (/^\w{32,256}$/.test(token.trim())) return token.trim();
  throw new Blocked("token-refused", `${path} is not a token, such as \`assay keygen tokens\` writes.`);
}

export function readApproval(path: string, owners: readonly KeyObject[]): Promise<Signed<Approval>> {
  return readText(path)
    .then((envelope) => openApproval(envelope, owners))
    .catch(blockAs("proof-invalid", path, "an approval"));
}

/** A bundle is known by its digest, so its bytes are taken as they are. */
export function readBundle(path: string): Promise<Buffer> {
  return readBytes(path, MAX_BUNDLE_BYTES).catch(blockAs("bundle-unavailable", path, "a bundle"));
}
