import { createHash } from "node:crypto";
import canonicalize from "canonicalize";
import * as z from "zod";

export const Digest = z.string().regex(/^[0-9a-f]{64}$/, "not a SHA-256 in lowercase hex");

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** RFC 8785. Pass only values that a schema has parsed: the library writes invalid JSON for some others. */
export function canonicalJson(value: object): string {
  return canonicalize(value) as string;
}
