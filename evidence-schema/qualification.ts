import * as z from "zod";
import { Digest } from "./digest.ts";
import { type Manifest, RuleId, rulesOf } from "./manifest.ts";
import { Result } from "./verdict.ts";

/** What `assay qualify` found. It is the owner's own working paper, so it is not signed. */
export const Qualification = z.object({
  format: z.literal("assay.qualification/1"),
  bundle: Digest,
  /** Each rule's result on the good reference server. */
  good: z.record(RuleId, Result),
  /** For each fault, the rules that it failed. */
  faults: z.record(z.string(), z.array(RuleId)),
});
export type Qualification = z.infer<typeof Qualification>;

/** Why a bundle's rules are not proven, if they are not. It is worked out anew, never read from the file. */
export function shortfalls(manifest: Manifest, { good, faults }: Qualification): string[] {
  return rulesOf(manifest).flatMap(({ id, wrongCases }) => {
    if (!good[id]) return [`${id} was not run`];
    const missed = wrongCases.filter((fault) => !faults[fault]?.includes(id));
    return [
      ...(good[id] === "pass" ? [] : [`${id} does not pass on the good server: ${good[id]}`]),
      ...(wrongCases.length > 0 ? [] : [`${id} has no wrong case`]),
      ...missed.map((fault) => `${id} does not fail with the fault ${fault}`),
    ];
  });
}
