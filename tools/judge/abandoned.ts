import type { KeyObject } from "node:crypto";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import { judgeEvidence } from "./judge-evidence.ts";

/** Judges what a dead controller left. That controller put its bundle into this machine's store before it began. */
export function judgeAbandoned(evidence: Evidence, owner: KeyObject): Promise<Verdict> {
  return judgeEvidence(evidence, { owners: [owner] });
}
