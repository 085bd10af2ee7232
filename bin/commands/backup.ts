import { dirname, resolve } from "node:path";
import type { Command } from "@commander-js/extra-typings";
import { home } from "../../platform/places.ts";
import { count } from "../../reports/text.ts";
import { backUp } from "../../tools/backup/backup.ts";
import { SETTINGS_FLAG } from "../flags/connection.ts";
import { withFlags } from "../flags/groups.ts";
import { path } from "../flags/values.ts";
import { print } from "../output.ts";

export function define(command: Command): void {
  withFlags(command, SETTINGS_FLAG)
    .argument("<DIR>", "a new or empty folder", path)
    .action(async (out, { settings }) => {
      const settingsFolder = settings && dirname(resolve(settings));
      const { entries, runs } = await backUp(home(), settingsFolder, out);
      print(
        `${out} has the log of ${home()} up to entry ${entries}, and the evidence of ${count(runs, "run")}.`,
        settingsFolder
          ? `It also has ${settingsFolder}, with the keys. Keep it as secret as those.`
          : "It has NO KEYS. Add --settings FILE to copy that file's folder too, or back the keys up yourself.",
      );
    });
}
