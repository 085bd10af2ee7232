/** Puts a contract's own files and lines into reasons, in place of the places in its bundle. This is only for display. */
import { bundlePlacesIn, renamePlaces } from "../../contracts/kit/places.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import type { Verdict } from "../../evidence-schema/verdict.ts";

type Reword = (reason: string) => string;

const unchanged: Reword = (reason) => reason;

/** The folder may have been edited since it gave the bundle with this digest. Its lines would then mislead. */
export async function sourcePlacer(folder: string | undefined, digest: string | undefined): Promise<Reword> {
  if (!folder) return unchanged;
  const { packWithSource } = await import("../../owner/pack.ts");
  const packed = await packWithSource(folder).catch(() => undefined);
  if (!packed || sha256(packed.bundle) !== digest) return unchanged;
  return (reason) => renamePlaces(reason, packed.findSource);
}

export async function withSourcePlaces(verdict: Verdict, folder: string | undefined): Promise<Verdict> {
  const blockedRules = verdict.scenarios.flatMap(({ rules }) => rules).filter(({ result }) => result === "blocked");
  const hasPlaces = [...verdict.blockers, ...blockedRules].some(({ reason = "" }) => bundlePlacesIn(reason).length > 0);
  if (!hasPlaces) return verdict;

  const reword = await sourcePlacer(folder, verdict.bundle);
  const shown = structuredClone(verdict);
  for (const blocker of shown.blockers) blocker.reason = reword(blocker.reason);
  for (const rule of shown.scenarios.flatMap(({ rules }) => rules)) {
    if (rule.result === "blocked" && rule.reason) rule.reason = reword(rule.reason);
  }
  return shown;
}
