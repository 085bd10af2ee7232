/** What a run is approved to do, and the keys with which its roles sign. */
import { createPublicKey, type KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { inOrder, intoShards } from "../controller/gateway/split.ts";
import { AttemptLog } from "../controller/state/attempts.ts";
import { openLog } from "../evidence-schema/attempts.ts";
import { Blocked, orBlock, UsageError } from "../evidence-schema/blocked.ts";
import { Configuration } from "../evidence-schema/configuration.ts";
import { keyId, newSigningKey, publicPem } from "../evidence-schema/keys.ts";
import { type Manifest, parseBundle } from "../evidence-schema/manifest.ts";
import { requireRules, selectScenarios } from "../evidence-schema/selection.ts";
import { type Approval, checkValidity, type Signed } from "../evidence-schema/statements.ts";
import type { Shard } from "../evidence-schema/verdict.ts";
import { pin, signApproval, suggestedRoster } from "../owner/approval.ts";
import { approvedBundle } from "./bundles.ts";
import { keyFiles, readPrivateKey } from "./inputs.ts";
import { home } from "./places.ts";

/** Without the judge's key, the verdict is not signed. */
export interface RoleKeys {
  readonly controller: KeyObject;
  readonly provider: KeyObject;
  readonly judge?: KeyObject | undefined;
}

export interface Authority {
  /** Public. */
  readonly owner: KeyObject;
  readonly approval: Signed<Approval>;
  readonly bundle: Buffer;
  readonly manifest: Manifest;
  readonly configuration: Configuration;
  readonly scenarios: readonly string[];
  readonly shard: Shard | undefined;
  readonly keys: RoleKeys;
}

export interface Selection {
  readonly only?: readonly string[] | undefined;
  readonly require?: readonly string[] | undefined;
  readonly sandboxed?: boolean;
  readonly shard?: Omit<Shard, "of"> | undefined;
}

const DAY_MS = 86_400_000;

/** With no sandbox, the scenarios that need one are left out. The verdict names them. */
function select(
  bundle: Buffer,
  { only = [], sandboxed = false, shard }: Selection,
): Pick<Authority, "manifest" | "scenarios" | "shard"> {
  const { manifest } = parseBundle(bundle);
  const chosen = selectScenarios(
    manifest.scenarios.map(({ id }) => id),
    only,
  );
  const scenarios = chosen.filter(
    (id) => sandboxed || !manifest.scenarios.some((each) => each.id === id && each.sandbox),
  );
  if (scenarios.length === 0)
    throw new UsageError(`${chosen.join(", ")} can be played only in the sandbox: add --sandbox.`);
  if (!shard) return { manifest, scenarios, shard };
  const part = intoShards(inOrder(manifest, scenarios), shard.count)?.[shard.index - 1];
  if (!part) throw new UsageError(`${shard.count} shards need as many scenarios, and there are ${scenarios.length}.`);
  return { manifest, scenarios: part.map(({ id }) => id), shard: { ...shard, of: scenarios } };
}

/** The private keys live only in memory, so once the run is over nobody can sign for it. */
export async function selfApprove(
  bundle: Buffer,
  configuration: Configuration,
  selection: Selection,
  roster?: Approval["rules"],
): Promise<Authority> {
  const { manifest, scenarios, shard } = select(bundle, selection);
  const owner = newSigningKey();
  const keys = { controller: newSigningKey(), provider: newSigningKey(), judge: newSigningKey() };
  const approval: Approval = {
    version: 1,
    previous: null,
    selfApproved: true,
    repository: null,
    notBefore: new Date(Date.now() - DAY_MS).toISOString(),
    notAfter: new Date(Date.now() + 2 * DAY_MS).toISOString(),
    ...pin(bundle, configuration),
    rules: requireRules(roster ?? suggestedRoster(manifest), selection.require ?? [], shard?.of ?? scenarios),
    keys: { controller: publicPem(keys.controller), provider: publicPem(keys.provider), judge: publicPem(keys.judge) },
  };
  const signed = await signApproval(approval, owner);
  return { owner: createPublicKey(owner), approval: signed, bundle, manifest, configuration, scenarios, shard, keys };
}

export function checkKey(key: KeyObject, role: keyof Approval["keys"], approval: Approval | undefined): KeyObject {
  if (approval && publicPem(key) !== approval.keys[role]) {
    throw new Blocked("not-approved", `The ${role}'s key is not the one that approval ${approval.version} pins.`);
  }
  return key;
}

export async function readRoleKeys(folder: string, approval: Approval | undefined): Promise<RoleKeys> {
  const read = async (role: keyof RoleKeys): Promise<KeyObject> =>
    checkKey(await readPrivateKey(keyFiles(folder, role).secret), role, approval);
  const signs = existsSync(keyFiles(folder, "judge").secret);
  return {
    controller: await read("controller"),
    provider: await read("provider"),
    judge: signs ? await read("judge") : undefined,
  };
}

/** An approval is in force while it is valid and this controller has run under no later one of the same owner. */
export async function checkInForce({ predicate: approval }: Signed<Approval>, owner: KeyObject): Promise<void> {
  checkValidity(approval, new Date().toISOString());
  const id = await keyId(owner);
  for (const { began } of (await openLog(new AttemptLog(home()).entries())).runs) {
    // A successor also runs before it is in force, but never for the day.
    if (began.pull && !began.daily) continue;
    if (began.owner === id && began.repository === approval.repository && began.version > approval.version) {
      throw new Blocked(
        "approval-superseded",
        `This is approval ${approval.version}, but ${began.version} has run here.`,
      );
    }
  }
}

/** The approval carries the configuration. One that the caller brings as well must say the same. */
export function approvedConfiguration(
  { settings, version }: Approval,
  given: Configuration | undefined,
): Configuration {
  const approved = orBlock("not-approved", "The approved configuration cannot be read", () =>
    Configuration.parse(settings),
  );
  if (given && !isDeepStrictEqual(given, approved)) {
    throw new Blocked("not-approved", `The configuration is not the one that approval ${version} pins.`);
  }
  return approved;
}

export interface Approved extends Selection {
  readonly approval: Signed<Approval>;
  readonly owner: KeyObject;
  /** The folder of the roles' keys. */
  readonly keys: string;
  readonly bundle: Buffer | undefined;
  readonly configuration: Configuration | undefined;
}

export async function underApproval(given: Approved): Promise<Authority> {
  const { approval, owner } = given;
  await checkInForce(approval, owner);
  const bundle = approvedBundle(approval.predicate.bundle, given.bundle);
  const configuration = approvedConfiguration(approval.predicate, given.configuration);
  const keys = await readRoleKeys(given.keys, approval.predicate);
  return { owner, approval, bundle, ...select(bundle, given), configuration, keys };
}
