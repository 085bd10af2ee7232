import { type Command, Option } from "@commander-js/extra-typings";
import { behaviourLines } from "../../reports/behaviour.ts";
import { compare, differenceAsLines } from "../../reports/diff.ts";
import { behaviourOf } from "../../tools/diff/behaviour.ts";
import { readSide } from "../../tools/diff/side.ts";
import { EVIDENCE, SHOWING_FLAGS } from "../flags/evidence.ts";
import { withFlags } from "../flags/groups.ts";
import { paths } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";

const NOISE_HELP =
  "leave out what also differs in this second run of A or B, or what this file from `assay noise` lists";

export function define(command: Command): void {
  withFlags(command, SHOWING_FLAGS)
    .argument("<A>", EVIDENCE)
    .argument("<B>", "the evidence of another run")
    .option("--behaviour", "also compare all that the two runs observed, where no rule looks too")
    .addOption(new Option("--noise <PATH>", `${NOISE_HELP} (repeatable)`).argParser(paths).implies({ behaviour: true }))
    .option("--json", "print one JSON object")
    .action(async (first, second, flags) => {
      const a = await readSide(first, flags);
      const b = await readSide(second, flags);
      const difference = compare(a, b);
      const isBlocked = a.verdict.result === "blocked" || b.verdict.result === "blocked";
      // A blocked run may have a damaged record, or show the set-up's trouble as the server's behaviour.
      const behaviour = flags.behaviour && !isBlocked ? await behaviourOf(a, b, flags.noise ?? [], flags) : [];

      if (flags.json) {
        printJson({ a: a.verdict.result, b: b.verdict.result, ...difference, behaviour: flags.behaviour && behaviour });
      } else {
        print(...differenceAsLines(difference, a.verdict, b.verdict, { isBrief: flags.behaviour ?? false }));
        const ofBehaviour = isBlocked ? ["The behaviour of a blocked run is not compared."] : behaviourLines(behaviour);
        if (flags.behaviour) print("", ...ofBehaviour);
      }

      const hasChangedRule = difference.rules.some((rule) => rule.a && rule.b);
      const differs = flags.behaviour ? behaviour.length > 0 : hasChangedRule;
      if (isBlocked) process.exitCode = EXIT.blocked;
      else process.exitCode = differs ? EXIT.fail : EXIT.pass;
    });
}
