import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { causeOf, UsageError } from "../../evidence-schema/blocked.ts";
import { blockedVerdict } from "../../evidence-schema/verdict.ts";
import { home } from "../../platform/places.ts";
import { Progress } from "../../reports/progress.ts";
import { buildFor } from "../../tools/run/prebuild.ts";
import { preflight } from "../../tools/run/preflight.ts";
import { newRunId } from "../../tools/run/run.ts";
import { candidateOf } from "../flags/candidate.ts";
import { authorityOf, type ConductOptions, termsOptions } from "../flags/run.ts";
import { repeatable } from "../flags/values.ts";
import { print, printJson, showVerdict } from "../output.ts";

export function define(command: Command, interrupt: AbortSignal): void {
  termsOptions(command)
    .optionsGroup("Options:")
    .option("--only <PATTERN>", "only the released clients that these scenarios need (repeatable)", repeatable)
    .option("--json", "print one JSON object")
    .action(async (options: ConductOptions) => {
      const [candidate, sandboxed] = [candidateOf(options), options.sandbox !== false];
      if (!["release", "git", "image"].includes(candidate.kind))
        throw new UsageError("Name what to build: --release, --git or --image.");
      const authority = await authorityOf(options, sandboxed);
      const refusals = await preflight(authority, candidate, sandboxed, home());
      if (refusals.length > 0) return showVerdict({ verdict: blockedVerdict(...refusals) }, { json: options.json });

      const progress = new Progress(process.stderr);
      const request = {
        authority,
        candidate,
        sandboxed,
        secret: options.keys ? [options.keys] : [],
        say: progress.say,
        interrupt,
      };
      const logs = mkdtempSync(join(tmpdir(), "assay-build-"));
      const built = await buildFor(request, newRunId(), logs)
        .catch((error: unknown) => {
          if (causeOf(error).code === "build-failed") progress.say(`The evidence is in ${logs}`);
          else rmSync(logs, { recursive: true });
          throw error;
        })
        .finally(() => progress.stop());
      rmSync(logs, { recursive: true });
      const { kind, revision, artifact } = built.candidate;
      if (options.json) printJson(built);
      else print(`${kind} ${revision}, sha256 ${artifact}, is in ${built.folder}`);
    });
}
