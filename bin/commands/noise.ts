import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import { replaceFile } from "../../platform/files.ts";
import { count } from "../../reports/text.ts";
import { noiseOf, readNoiseFile } from "../../tools/diff/behaviour.ts";
import { type JudgedEvidence, judgeToShow } from "../../tools/judge/paths.ts";
import { EVIDENCE, SHOWING_FLAGS } from "../flags/evidence.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { print } from "../output.ts";

export function define(command: Command): void {
  withFlags(command, SHOWING_FLAGS)
    .argument("<EVIDENCE>", EVIDENCE)
    .argument("<MORE...>", "the evidence of other runs of the same candidate")
    .option("--out <FILE>", "where the noise goes", path, "noise.json")
    .action(async (evidence, more, flags) => {
      const { out } = flags;
      if (!existsSync(dirname(out))) throw new UsageError(`There is no folder ${dirname(out)} for the noise.`);
      // Only earlier noise may be written over.
      if (existsSync(out)) readNoiseFile(out);
      const runs: [JudgedEvidence, ...JudgedEvidence[]] = [await judgeToShow(evidence, flags)];
      for (const other of more) runs.push(await judgeToShow(other, flags));
      const noise = await noiseOf(runs, flags);
      replaceFile(out, `${JSON.stringify(noise, null, 2)}\n`);
      const places = count(Object.values(noise.places).flat().length, "place");
      print(`${places} and ${count(Object.keys(noise.races).length, "race")} differ by chance. They are in ${out}`);
    });
}
