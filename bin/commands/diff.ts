import type { Command } from "@commander-js/extra-typings";
import { compare, differenceAsLines } from "../../reports/diff.ts";
import { readSide } from "../../tools/diff/side.ts";
import { EVIDENCE, SHOWING_FLAGS } from "../flags/evidence.ts";
import { withFlags } from "../flags/groups.ts";
import { EXIT, print, printJson } from "../output.ts";

export function define(command: Command): void {
  withFlags(command, SHOWING_FLAGS)
    .argument("<A>", EVIDENCE)
    .argument("<B>", "the evidence of another run")
    .option("--json", "print one JSON object")
    .action(async (first, second, flags) => {
      const a = await readSide(first, flags);
      const b = await readSide(second, flags);
      const difference = compare(a, b);
      if (flags.json) printJson({ a: a.verdict.result, b: b.verdict.result, ...difference });
      else print(...differenceAsLines(difference, a.verdict, b.verdict));

      const hasChangedRule = difference.rules.some((rule) => rule.a && rule.b);
      if (a.verdict.result === "blocked" || b.verdict.result === "blocked") process.exitCode = EXIT.blocked;
      else process.exitCode = hasChangedRule ? EXIT.fail : EXIT.pass;
    });
}
