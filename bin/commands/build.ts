import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { Blocked, causeOf, UsageError } from "../../evidence-schema/blocked.ts";
import { isBuilt } from "../../evidence-schema/candidate.ts";
import { FILES } from "../../evidence-schema/files.ts";
import { blockedVerdict } from "../../evidence-schema/verdict.ts";
import { prebuildFor } from "../../tools/run/prebuild.ts";
import { candidateOf } from "../flags/candidate.ts";
import { withFlags } from "../flags/groups.ts";
import { BUILD_FLAGS, requestOf } from "../flags/run.ts";
import { print, printJson, withProgress } from "../output.ts";
import { showVerdict } from "../show/verdict.ts";

/** `work` gets a folder for the build's log. The folder stays only if the build fails and has left a log. */
async function withLogFolder<T>(say: (text: string) => void, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "assay-build-"));
  try {
    const result = await work(folder);
    rmSync(folder, { recursive: true });
    return result;
  } catch (error) {
    const { code, reason } = causeOf(error);
    const log = join(folder, FILES.buildLog);
    if (code === "build-failed" && existsSync(log)) {
      say(`The evidence is in ${folder}`);
      // The advice is to read the log, so the result itself must say where the log is.
      throw new Blocked(code, `${reason} (The build's log is ${log})`);
    }
    rmSync(folder, { recursive: true });
    throw error;
  }
}

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, BUILD_FLAGS).action(async (flags) => {
    if (!isBuilt(candidateOf(flags))) throw new UsageError("Name what to build: --release, --git or --image.");
    const request = await requestOf(flags);
    const outcome = await withProgress((say) =>
      withLogFolder(say, (out) => prebuildFor({ ...request, out, say, interrupt })),
    );
    if ("refusals" in outcome)
      return showVerdict({ verdict: blockedVerdict(...outcome.refusals) }, { json: flags.json });
    const { candidate, folder } = outcome.built;
    if (flags.json) printJson(outcome.built);
    else print(`${candidate.kind} ${candidate.revision}, sha256 ${candidate.artifact}, is in ${folder}`);
  });
}
