/** What a run is approved to do, and the keys with which its roles sign. */
import { createPublicKey, type KeyObject } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { inOrder, intoShards } from "../../controller/gateway/split.ts";
import type { Plan } from "../../controller/plan.ts";
import { AttemptLog } from "../../controller/state/attempts.ts";
import { openLog } from "../../evidence-schema/attempts.ts";
import { Blocked, orBlock, UsageError } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { checkMayRunUnder } from "../../evidence-schema/in-force.ts";
import { keyId, newSigningKey, publicPem } from "../../evidence-schema/keys.ts";
import { type Manifest, parseBundle } from "../../evidence-schema/manifest.ts";
import { requireRules, selectScenarios } from "../../evidence-schema/selection.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";
import type { Approval, Signed } from "../../evidence-schema/statements.ts";
import type { Shard } from "../../evidence-schema/verdict.ts";
import { pin, signApproval, suggestedRoster } from "../../owner/approval.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { home } from "../../platform/places.ts";
import { checkPinned, type PublicKeys, readControllerKey } from "../roles/keys.ts";

/** By whose word a run is approved. */
export type Grant =
  /** `owner` is public, and `keys` is the folder of the roles' keys. */
  | { readonly kind: "owner"; readonly approval: Signed<Approval>; readonly owner: KeyObject; readonly keys: string }
  /** It is signed for each run, once the roles have made their throw-away keys. */
  | { readonly kind: "self"; readonly draft: Omit<Approval, "keys"> };

export interface Authority {
  readonly grant: Grant;
  readonly bundle: Buffer;
  readonly manifest: Manifest;
  readonly configuration: Configuration;
  readonly scenarios: readonly string[];
  readonly shard: Shard | undefined;
}

/** What the controller needs to sign for one run. */
export type Credentials = Pick<Plan, "approval" | "owner" | "key">;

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

export async function selfApprove(
  bundle: Buffer,
  configuration: Configuration,
  selection: Selection,
  roster?: Approval["rules"],
): Promise<Authority> {
  const { manifest, scenarios, shard } = select(bundle, selection);
  const draft = {
    version: 1,
    previous: null,
    selfApproved: true,
    repository: null,
    notBefore: new Date(Date.now() - DAY_MS).toISOString(),
    notAfter: new Date(Date.now() + 2 * DAY_MS).toISOString(),
    ...pin(bundle, configuration),
    rules: requireRules(roster ?? suggestedRoster(manifest), selection.require ?? [], shard?.of ?? scenarios),
  };
  return { grant: { kind: "self", draft }, bundle, manifest, configuration, scenarios, shard };
}

/**
 * `others` are the keys that the other roles say they hold. An owner's approval must pin them, and a self-approval
 * is made to. Its private keys live only in memory, so once the run is over nobody can sign for it.
 */
export async function credentialsOf(grant: Grant, others: PublicKeys): Promise<Credentials> {
  if (grant.kind === "owner") {
    const { approval, owner } = grant;
    const key = await readControllerKey(grant.keys, approval.predicate);
    checkPinned(others, approval.predicate);
    return { approval, owner, key };
  }
  const owner = newSigningKey();
  const key = newSigningKey();
  const judge = others.judge ?? publicPem(newSigningKey());
  const keys = { controller: publicPem(key), provider: others.provider, judge };
  return { approval: await signApproval({ ...grant.draft, keys }, owner), owner: createPublicKey(owner), key };
}

/** Throws unless this machine's controller may run under the approval now. */
export async function checkInForce({ predicate }: Signed<Approval>, owner: KeyObject): Promise<void> {
  const { runs } = await openLog(new AttemptLog(home()).entries());
  checkMayRunUnder(predicate, await keyId(owner), runs, new Date());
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

/** An approval that an earlier version signed may have settings that are refused today. Only its owner can mend them. */
export function checkApprovedSettings(
  configuration: Configuration,
  manifest: Manifest,
  selected?: readonly string[],
): void {
  orBlock("not-approved", "The approved configuration is refused", () =>
    checkSettings(configuration, manifest, selected),
  );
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
  const selected = select(bundle, given);
  checkApprovedSettings(configuration, selected.manifest, selected.scenarios);
  return { grant: { kind: "owner", approval, owner, keys: given.keys }, bundle, ...selected, configuration };
}
