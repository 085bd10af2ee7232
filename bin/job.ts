/** What `queue --wait` and `automation dispatch` share. */
import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import { makeEmptyFolder } from "../platform/files.ts";
import { EVIDENCE_ROOT } from "../platform/places.ts";
import { Progress } from "../reports/progress.ts";
import type { ServiceClient } from "../service/api/client.ts";
import type { Job } from "../service/api/formats.ts";
import { judgeJob } from "../tools/jobs/jobs.ts";
import { showVerdict } from "./output.ts";

export interface JobOptions {
  readonly out?: string;
  readonly json?: boolean;
}

export async function showJob(
  controller: ServiceClient,
  id: string,
  owners: readonly KeyObject[],
  { out = join(EVIDENCE_ROOT, id), json }: JobOptions,
  ending: (say: (text: string) => void) => Promise<Job>,
): Promise<void> {
  makeEmptyFolder(out);
  const progress = new Progress(process.stderr);
  const job = await ending(progress.say).finally(() => progress.stop());
  await showVerdict(await judgeJob(controller, job, owners, out), { json });
}
