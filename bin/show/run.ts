import { unusedContractWarning } from "../../tools/contract/named.ts";
import { withSourcePlaces } from "../../tools/contract/source-places.ts";
import type { Judged } from "../../tools/judge/judged.ts";
import { type RunFlags, unrecordedFlags } from "../flags/run.ts";
import { warn } from "../output.ts";
import { judgeAgain, showVerdict } from "./verdict.ts";

/** The verdict of a run that these flags started. */
export async function showRun(judged: Judged, flags: RunFlags): Promise<void> {
  const trust = flags.trust ? [flags.trust] : [];
  const shown = { json: flags.json, trust, again: judgeAgain(judged, trust) };
  const verdict = await withSourcePlaces(judged.verdict, flags.contract);
  await showVerdict({ ...judged, verdict, flags: unrecordedFlags(flags) }, shown);
  // The same warning came before the run, and has scrolled away by now.
  const warning = unusedContractWarning(flags);
  if (warning) warn(warning);
}
