/** Reads a state folder's attempt log as the product does. */
import { AttemptLog } from "../../dist/controller/state/attempts.js";
import { flawsAmong } from "../../dist/evidence-schema/gaps.js";
import { listRuns } from "../../dist/tools/runs/history.js";
import { LocalRecords } from "../../dist/tools/runs/local-records.js";

export async function openLog(home) {
  const log = await new AttemptLog(home).read();
  return { runs: [...log.all()], flaws: flawsAmong(log.breaks, []) };
}

export async function summaryOf(id, home = process.env.ASSAY_HOME) {
  for await (const summary of (await listRuns(new LocalRecords(home))).runs) if (summary.run === id) return summary;
}
