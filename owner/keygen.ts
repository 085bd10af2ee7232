/** Writes new keys and tokens. It never writes over a file. */
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { UsageError } from "../evidence-schema/blocked.ts";
import { keyId, newAccessKey, newSigningKey, privatePem, publicPem } from "../evidence-schema/keys.ts";
import { keyFiles, tokenFile } from "../platform/inputs.ts";

export const ROLES = ["owner", "controller", "provider", "judge"] as const;

export interface Written {
  readonly keys: readonly { role: string; id: string; secret: string; public: string }[];
  readonly tokens: readonly string[];
}

export async function writeKeys(
  folder: string,
  roles: readonly string[],
  tokenKinds: readonly string[],
): Promise<Written> {
  const tokens = tokenKinds.map((kind) => tokenFile(folder, kind));
  const paths = [...roles.flatMap((role) => Object.values(keyFiles(folder, role))), ...tokens];
  const taken = paths.find((path) => existsSync(path));
  if (taken) throw new UsageError(`${taken} exists, and a key is never written over. Move it, or give another --out.`);

  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const path of tokens) writeFileSync(path, `${newAccessKey()}\n`, { flag: "wx", mode: 0o600 });
  const keys = roles.map(async (role) => {
    const key = newSigningKey();
    const files = keyFiles(folder, role);
    writeFileSync(files.secret, privatePem(key), { flag: "wx", mode: 0o600 });
    writeFileSync(files.public, publicPem(key), { flag: "wx" });
    return { role, id: await keyId(key), ...files };
  });
  return { keys: await Promise.all(keys), tokens };
}
