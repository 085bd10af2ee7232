import type { KeyObject } from "node:crypto";
import { Approval, type Signed, signStatement } from "../evidence-schema/statements.ts";

export function signApproval(approval: Approval, owner: KeyObject): Promise<Signed<Approval>> {
  const { bundle, configuration } = approval;
  return signStatement("approval", Approval.parse(approval), { bundle, configuration }, owner);
}
