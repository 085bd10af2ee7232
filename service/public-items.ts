/** All that a caller with no token can read. The key to each item is a digest, which the caller has from a check. */
import { readFile } from "node:fs/promises";
import { RunFolder } from "../controller/state/run-folder.ts";
import { Blocked } from "../evidence-schema/blocked.ts";
import type { ApprovalWithBundle } from "./api/formats.ts";
import type { Service } from "./service.ts";

/** What an author needs to reproduce a run. `digest` is the approval's. */
export async function approvalWithBundle(service: Service, digest: string): Promise<ApprovalWithBundle> {
  const approval = service.approvalsInUse.find((each) => each.digest === digest);
  const bundle = approval ? await service.settings.records.bundle(approval.predicate.bundle) : undefined;
  if (!approval || !bundle) throw new Blocked("not-found", "The controller does not use this approval any more.");
  return { approval: approval.envelope, bundle: bundle.toString("base64") };
}

/** A run's HTML report, compressed with gzip. `seal` is the digest of the run's seal. */
export async function gzippedReport({ settings }: Service, run: string, seal: string): Promise<Buffer> {
  try {
    return await readFile(new RunFolder(settings.records.address, run).report(seal));
  } catch {
    throw new Blocked("not-found", "The controller has no such report.");
  }
}
