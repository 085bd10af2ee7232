/** What an owner's approval lets this machine run. */
import type { KeyObject } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { AttemptLog } from "../../controller/state/attempts.ts";
import { Blocked, orBlock } from "../../evidence-schema/blocked.ts";
import { Configuration } from "../../evidence-schema/configuration.ts";
import { checkMayRunUnder } from "../../evidence-schema/in-force.ts";
import { keyId } from "../../evidence-schema/keys.ts";
import type { Manifest } from "../../evidence-schema/manifest.ts";
import { checkSettings } from "../../evidence-schema/settings.ts";
import type { Approval, Signed } from "../../evidence-schema/statements.ts";
import { approvedBundle } from "../../platform/bundle-store.ts";
import { home } from "../../platform/places.ts";
import type { Approver, RequestedTerms } from "./request.ts";

/** Throws unless this machine's controller may run under the approval now. */
export async function checkInForce({ predicate }: Signed<Approval>, owner: KeyObject): Promise<void> {
  const { approvals } = await new AttemptLog(home()).read();
  checkMayRunUnder(predicate, await keyId(owner), approvals, new Date());
}

/** The approval carries the configuration. A configuration that the caller brings as well must say the same. */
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

/** The terms of an approval that is in force. A bundle or a configuration that the caller brings must be the approved one. */
export async function approvedTerms(
  approver: Extract<Approver, { kind: "owner" }>,
  given: { readonly bundle?: Buffer | undefined; readonly configuration?: Configuration | undefined } = {},
): Promise<RequestedTerms> {
  const { approval, owner } = approver;
  await checkInForce(approval, owner);
  return {
    approver,
    bundle: approvedBundle(approval.predicate.bundle, given.bundle),
    configuration: approvedConfiguration(approval.predicate, given.configuration),
  };
}
