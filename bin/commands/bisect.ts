import type { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { commandLine } from "../../platform/command-line.ts";
import { ReleaseName } from "../../service/api/formats.ts";
import { bisect, type Step } from "../../tools/bisect/bisect.ts";
import type { Found } from "../../tools/bisect/search.ts";
import { readTerms } from "../../tools/run/terms.ts";
import { CONFIG_FLAG } from "../flags/approval.ts";
import { CONTRACT_FLAGS } from "../flags/contract.ts";
import { withFlags } from "../flags/groups.ts";
import { gitLocation, gitRef, positive } from "../flags/values.ts";
import { EXIT, print, printJson, withProgress } from "../output.ts";

function linesOf(rule: string, { first, last, before, after, skipped, steps }: Found & { steps: Step[] }): string[] {
  const blocked = skipped.join(", ");
  if (after === "blocked") return [`${rule} could not be judged at two places, so there is nothing to compare.`];
  if (!first && blocked)
    return [`${rule} gives ${before} at the outermost that could be judged. These were blocked: ${blocked}`];
  if (!first) return [`${rule} gives ${before} at both ends.`];
  const evidence = [last, first].map((end) => steps.findLast(({ revision }) => revision === end)?.evidence ?? "");
  return [
    `${first} is the first at which ${rule} gives ${after}. At ${last} it gives ${before}.`,
    ...(blocked ? [`The change may have come sooner, since these were blocked: ${blocked}`] : []),
    `Compare them: ${commandLine("diff", ...evidence)}`,
  ];
}

function statusOf({ first, skipped }: Found): number {
  if (first) return EXIT.pass;
  return skipped.length > 0 ? EXIT.blocked : EXIT.fail;
}

export function define(command: Command, interrupt: AbortSignal): void {
  withFlags(command, CONFIG_FLAG, CONTRACT_FLAGS)
    .argument("<RULE_ID>", "such as WS-REPLAY-001/live-order")
    .requiredOption("--from <A>", "the older release, or with --git the older commit", gitRef)
    .requiredOption("--to <B>", "the newer release or commit", gitRef)
    .option("--git <URL_OR_PATH>", "search this repository's commits, along first parents", gitLocation)
    .option("--repeat <TIMES>", "for a race: a rule passes only if it does so this often", positive, 1)
    .option("--no-sandbox", "run each server unconfined, with your rights")
    .option("--json", "print one JSON object")
    .action(async (rule, flags) => {
      const { git, from, to, repeat, sandbox: sandboxed } = flags;
      const areReleases = [from, to].every((end) => ReleaseName.safeParse(end).success);
      if (!git && !areReleases)
        throw new UsageError("--from and --to are versions such as 1.58.2. For commits, add --git.");
      const terms = await readTerms({ ...flags, only: [rule] }, sandboxed);
      const found = await withProgress((say) =>
        bisect({ rule, git, from, to, repeat }, { ...terms, sandboxed, say, interrupt }),
      );
      if (flags.json) printJson({ rule, ...found });
      else print("", ...linesOf(rule, found));
      process.exitCode = statusOf(found);
    });
}
