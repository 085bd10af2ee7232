/** Reads the two files with which assay proves itself to GitHub. */
import { createPrivateKey, type KeyObject } from "node:crypto";
import { Blocked, messageOf, UsageError } from "../evidence-schema/blocked.ts";
import { readText } from "../platform/inputs.ts";

export async function readAppKey(path: string): Promise<KeyObject> {
  try {
    const key = createPrivateKey(await readText(path));
    if (key.asymmetricKeyType !== "rsa") throw new Error(`it is an ${key.asymmetricKeyType} key, not RSA`);
    return key;
  } catch (error) {
    throw new Blocked("github-failed", `${path} cannot be used as the App's key: ${messageOf(error)}`);
  }
}

export async function readGitHubToken(path: string): Promise<string> {
  const token = (await readText(path)).trim();
  if (!/^[\w.-]{20,}$/.test(token)) throw new UsageError(`${path} must hold one GitHub token, and nothing else.`);
  return token;
}
