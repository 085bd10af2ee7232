import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { plainJson } from "../reports/text.ts";
import { type JudgingOptions, judgePath, judgingOptions } from "./judging.ts";
import { type VerdictOptions, verdictOptions } from "./options.ts";
import { showVerdict } from "./output.ts";

export function define(command: Command): void {
  verdictOptions(judgingOptions(command), "also write the verdict to DIR/verdict.json");
  command.action(async (path: string, options: JudgingOptions & VerdictOptions) => {
    const judged = await judgePath(path, options);
    if (options.out) {
      mkdirSync(options.out, { recursive: true });
      writeFileSync(join(options.out, "verdict.json"), `${plainJson(judged.verdict)}\n`);
    }
    showVerdict(judged, options);
  });
}
