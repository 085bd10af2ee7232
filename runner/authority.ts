/** What a run is approved to do, and the keys with which its roles sign. */
import { createPublicKey, type KeyObject } from "node:crypto";
import type { Configuration } from "../evidence-schema/configuration.ts";
import { canonicalJson, sha256 } from "../evidence-schema/digest.ts";
import { newSigningKey, publicPem } from "../evidence-schema/keys.ts";
import { Bundle, type Manifest, rulesOf } from "../evidence-schema/manifest.ts";
import { requireRules, selectScenarios } from "../evidence-schema/selection.ts";
import type { Approval, Signed } from "../evidence-schema/statements.ts";
import { signApproval } from "../owner/approval.ts";

export interface Authority {
  /** Public. */
  readonly owner: KeyObject;
  readonly approval: Signed<Approval>;
  readonly bundle: Buffer;
  readonly manifest: Manifest;
  readonly configuration: Configuration;
  readonly scenarios: readonly string[];
  readonly keys: Readonly<Record<keyof Approval["keys"], KeyObject>>;
}

export interface Selection {
  readonly only?: readonly string[] | undefined;
  readonly require?: readonly string[] | undefined;
}

const DAY_MS = 86_400_000;

/** The private keys live only in memory, so once the run is over nobody can sign for it. */
export async function selfApprove(
  bundle: Buffer,
  configuration: Configuration,
  selection: Selection,
): Promise<Authority> {
  const { manifest } = Bundle.parse(JSON.parse(bundle.toString()));
  const ids = manifest.scenarios.map(({ id }) => id);
  const scenarios = selectScenarios(ids, selection.only ?? []);
  const suggested = Object.fromEntries(rulesOf(manifest).map(({ id, status }) => [id, status]));
  const owner = newSigningKey();
  const keys = { controller: newSigningKey(), provider: newSigningKey(), judge: newSigningKey() };
  const approval: Approval = {
    version: 1,
    selfApproved: true,
    notBefore: new Date(Date.now() - DAY_MS).toISOString(),
    notAfter: new Date(Date.now() + 2 * DAY_MS).toISOString(),
    bundle: sha256(bundle),
    configuration: sha256(canonicalJson(configuration)),
    rules: requireRules(suggested, selection.require ?? [], scenarios),
    keys: { controller: publicPem(keys.controller), provider: publicPem(keys.provider), judge: publicPem(keys.judge) },
  };
  const signed = await signApproval(approval, owner);
  return { owner: createPublicKey(owner), approval: signed, bundle, manifest, configuration, scenarios, keys };
}
