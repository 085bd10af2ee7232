import type { Judged } from "../../tools/judge/judged.ts";
import { type RunFlags, unrecordedFlags } from "../flags/run.ts";
import { judgeAgain, showVerdict } from "./verdict.ts";

/** The verdict of a run that these flags started. */
export function showRun(judged: Judged, flags: RunFlags): Promise<void> {
  const trust = flags.trust ? [flags.trust] : [];
  const shown = { json: flags.json, trust, again: judgeAgain(judged, trust) };
  return showVerdict({ ...judged, flags: unrecordedFlags(flags) }, shown);
}
