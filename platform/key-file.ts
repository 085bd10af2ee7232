/** A signing key is read only by the process that signs with it. */
import type { KeyObject } from "node:crypto";
import { createReadStream } from "node:fs";
import * as z from "zod";
import { Blocked, messageOf } from "../evidence-schema/blocked.ts";
import { newSigningKey, parsePrivateKey, publicPem } from "../evidence-schema/keys.ts";
import { tellParent } from "./child.ts";
import { readUpTo } from "./streams.ts";

const MAX_KEY_BYTES = 2 ** 20;

export async function readPrivateKey(path: string): Promise<KeyObject> {
  try {
    const pem = await readUpTo(createReadStream(path), MAX_KEY_BYTES);
    if (!pem) throw new Error(`it is larger than ${MAX_KEY_BYTES} bytes`);
    return parsePrivateKey(String(pem));
  } catch (error) {
    throw new Blocked("key-unusable", `${path} cannot be used as a private key: ${messageOf(error)}`);
  }
}

/** The first line of a role's process that signs. */
export const KeyReport = z.union([z.object({ publicKey: z.string() }), z.object({ unusable: z.string() })]);

/** Reads this process's key, and tells the parent its public half. With no file, it makes a throw-away key. */
export async function loadOwnKey(file: string | undefined): Promise<KeyObject> {
  try {
    const key = file === undefined ? newSigningKey() : await readPrivateKey(file);
    await tellParent({ publicKey: publicPem(key) });
    return key;
  } catch (error) {
    await tellParent({ unusable: messageOf(error) });
    throw error;
  }
}
