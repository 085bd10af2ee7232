import type { Command } from "@commander-js/extra-typings";
import { home } from "../../platform/places.ts";
import { count } from "../../reports/text.ts";
import { restore } from "../../tools/backup/restore.ts";
import { path } from "../flags/values.ts";
import { print } from "../output.ts";

export function define(command: Command): void {
  command
    .argument("<BACKUP>", "a folder from `assay backup`", path)
    .option("--settings-to <DIR>", "also restore the settings and the keys, into this folder", path)
    .action(async (backup, { settingsTo }) => {
      const { entries, runs } = await restore(backup, home(), settingsTo);
      print(
        `Restored ${count(entries, "file")} of the attempt log and the evidence of ${count(runs, "run")} into ${home()}.`,
        "Start the service, and read `assay status` after the publisher's next round.",
        "If the log has lost entries, the owner must accept that with `assay waive --gap`.",
      );
    });
}
