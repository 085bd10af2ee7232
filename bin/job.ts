/** What `queue --wait` and `automation dispatch` share. */
import type { KeyObject } from "node:crypto";
import { join } from "node:path";
import { makeEmptyFolder } from "../evidence-schema/disk.ts";
import type { Job } from "../evidence-schema/service.ts";
import type { ServiceClient } from "../evidence-schema/service-client.ts";
import { Progress } from "../reports/progress.ts";
import { judgeJob } from "../runner/operator.ts";
import { EVIDENCE_ROOT } from "../runner/places.ts";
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
