/** What a build has while it is under way: a folder and a log. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { FILES } from "../../evidence-schema/files.ts";
import { Tail } from "../hosting/tail.ts";
import type { Run } from "../run.ts";
import { removeTree } from "../state/remove.ts";
import { draftOf } from "./builds.ts";

/** A new folder for one build. The run's clean-up removes it. */
export function newDraft(run: Run, name: string): string {
  const drafts = draftOf(run.plan.cache, run.id);
  run.defer("clean-up", () => removeTree(drafts));
  mkdirSync(join(drafts, name), { recursive: true });
  return join(drafts, name);
}

/** The log goes into the evidence however the build ends. */
export function newBuildLog(run: Run): Tail {
  const log = new Tail(run.plan.configuration.limits.log);
  run.defer("export", () => run.evidence.append(FILES.buildLog, log.bytes()));
  return log;
}
