/** Who signs, for `prune`, what the evidence showed. */
import type { KeyObject } from "node:crypto";
import type { Approval } from "../../evidence-schema/statements.ts";
import type { Records } from "../../service/api/formats.ts";
import { readControllerKey } from "../roles/keys.ts";
import { lastWordOn } from "./last-word.ts";
import type { PruneRequest } from "./prune.ts";

/** The key must be the approved one. The publisher would not take another key's word, and would miss the evidence. */
export async function pruningSigner(
  records: Records,
  { keys, owners, approval }: { keys: string; owners: readonly KeyObject[]; approval: Approval },
): Promise<PruneRequest["signer"]> {
  return { key: await readControllerKey(keys, approval), lastWordOn: (run) => lastWordOn(run, records, owners) };
}
