import type { KeyObject } from "node:crypto";
import type { Configuration } from "../evidence-schema/configuration.ts";
import { canonicalJson, sha256 } from "../evidence-schema/digest.ts";
import { type Manifest, type RuleStatus, rulesOf } from "../evidence-schema/manifest.ts";
import { Approval, type Signed, signStatement } from "../evidence-schema/statements.ts";

export function pin(bundle: Buffer, settings: Configuration): Pick<Approval, "bundle" | "configuration" | "settings"> {
  return { bundle: sha256(bundle), configuration: sha256(canonicalJson(settings)), settings };
}

export function suggestedStatuses(manifest: Manifest): Record<string, RuleStatus> {
  return Object.fromEntries(rulesOf(manifest).map(({ id, status }) => [id, status]));
}

export function signApproval(approval: Approval, owner: KeyObject): Promise<Signed<Approval>> {
  const { bundle, configuration } = approval;
  return signStatement("approval", Approval.parse(approval), { bundle, configuration }, owner);
}
