/** Says which kind of wrong case proved each rule. */
import type { Manifest } from "../evidence-schema/manifest.ts";
import { type ProofKind, proofsOf, type Qualification } from "../evidence-schema/qualification.ts";
import { count } from "./text.ts";

/** With more rules than this, only the totals are shown. */
const LISTED_UP_TO = 30;

const KINDS: Readonly<Record<ProofKind, string>> = {
  fault: "a fault of the reference server",
  release: "a release",
  command: "a command",
  edit: "an edit of the record",
  candidate: "the real server's own record",
};

export function proofLines(manifest: Manifest, qualification: Qualification): string[] {
  const proofs = Object.entries(proofsOf(manifest, qualification));
  const width = Math.max(...proofs.map(([id]) => id.length));
  if (proofs.length <= LISTED_UP_TO) {
    const proven = proofs.filter(([id, kinds]) => kinds.length > 0 && qualification.good[id] === "pass");
    return proven.map(
      ([id, kinds]) => `  ${id.padEnd(width)}  fails with ${kinds.map((kind) => KINDS[kind]).join(", and with ")}`,
    );
  }
  return Object.entries(KINDS).flatMap(([kind, words]) => {
    const { length } = proofs.filter(([, kinds]) => kinds.some((each) => each === kind));
    return length > 0 ? `  Proven by ${words}: ${count(length, "rule")}` : [];
  });
}
