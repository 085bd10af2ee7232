/** The controller reads its own key. Of the provider's and the judge's, it learns only the public halves. */
import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { publicPem } from "../../evidence-schema/keys.ts";
import type { Approval } from "../../evidence-schema/statements.ts";
import type { HostPort } from "../../platform/address.ts";
import { keyFiles } from "../../platform/inputs.ts";
import { readPrivateKey } from "../../platform/key-file.ts";
import { publicKeyOf, type RoleProcess, startRole } from "./process.ts";

/** In PEM. Without the judge's key, the verdict is not signed. */
export interface PublicKeys {
  readonly provider: string;
  readonly judge: string | undefined;
}

export interface KeyHolders {
  readonly provider: RoleProcess;
  readonly signer: RoleProcess | undefined;
  publicKeys(): Promise<PublicKeys>;
  stop(): Promise<unknown>;
}

/** Starts the provider and the judge's signer. Each reads its key from `folder`, or with none makes a throw-away key. */
export function startKeyHolders(folder: string | undefined, listen?: HostPort): KeyHolders {
  const fileOf = (role: string): string | undefined => folder && keyFiles(folder, role).secret;
  const provider = startRole("provider");
  provider.tell({ keyFile: fileOf("provider"), listen });
  const judgeKey = fileOf("judge");
  const signs = judgeKey === undefined || existsSync(judgeKey);
  const signer = signs ? startRole("signer") : undefined;
  signer?.tell({ keyFile: judgeKey });
  return {
    provider,
    signer,
    publicKeys: async () => ({ provider: await publicKeyOf(provider), judge: signer && (await publicKeyOf(signer)) }),
    stop: () => Promise.all([provider.stop(), signer?.stop()]),
  };
}

export function checkPinned(keys: Partial<Approval["keys"]>, approval: Approval): void {
  for (const role of ["controller", "provider", "judge"] as const) {
    if (keys[role] !== undefined && keys[role] !== approval.keys[role])
      throw new Blocked("not-approved", `The ${role}'s key is not the one that approval ${approval.version} pins.`);
  }
}

export async function readControllerKey(folder: string, approval?: Approval): Promise<KeyObject> {
  const key = await readPrivateKey(keyFiles(folder, "controller").secret);
  if (approval) checkPinned({ controller: publicPem(key) }, approval);
  return key;
}

/** Has each role's own process try its key, as a run would. */
export async function checkRoleKeys(folder: string, approval: Approval | undefined): Promise<PublicKeys> {
  await readControllerKey(folder, approval);
  const holders = startKeyHolders(folder);
  const keys = await holders.publicKeys().finally(holders.stop);
  if (approval) checkPinned(keys, approval);
  return keys;
}
