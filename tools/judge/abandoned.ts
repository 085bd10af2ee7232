import type { KeyObject } from "node:crypto";
import type { Evidence } from "../../evidence-schema/evidence.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";
import { findBundle } from "../../platform/bundle-store.ts";
import { judgeInOwnProcess } from "./judge-process.ts";

/** Judges what a dead controller left. That controller put its bundle into this machine's store before it began. */
export function judgeAbandoned(evidence: Evidence, owner: KeyObject): Promise<Verdict> {
  return judgeInOwnProcess(evidence, { owners: [owner], bundle: findBundle });
}
