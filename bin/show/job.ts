import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import { makeEmptyFolder } from "../../platform/files.ts";
import { EVIDENCE_ROOT } from "../../platform/places.ts";
import type { ServiceClient } from "../../service/api/client.ts";
import type { Job } from "../../service/api/formats.ts";
import { judgeJob } from "../../tools/jobs/jobs.ts";
import { withProgress } from "../output.ts";
import { showVerdict } from "./verdict.ts";

/** Waits for a job of the service through `untilEnded`, then judges its evidence here and shows the verdict. */
export async function showJob(
  controller: ServiceClient,
  id: string,
  owners: readonly KeyObject[],
  { out = join(EVIDENCE_ROOT, id), json }: { out?: string | undefined; json?: boolean | undefined },
  untilEnded: (say: (text: string) => void) => Promise<Job>,
): Promise<void> {
  makeEmptyFolder(out);
  const job = await withProgress(untilEnded);
  await showVerdict(await judgeJob(controller, job, owners, out), { json });
}
