import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { readEvidence } from "../../evidence-schema/read.ts";
import { judgeEvidence } from "../judge/judge-evidence.ts";

/**
 * The id of the run that a user names by its id or by its evidence. The evidence only names the run:
 * what gets published rests on the controller's own copy, with every other attempt.
 */
export async function runNamedBy(name: string, owners: readonly KeyObject[]): Promise<string> {
  if (!existsSync(name)) return name;
  const { run, blockers } = await judgeEvidence(await readEvidence(name), { owners });
  if (run) return run;
  throw new Blocked("unpublishable", `${name} is not of a run that this owner approved. ${blockers[0]?.reason}`);
}
