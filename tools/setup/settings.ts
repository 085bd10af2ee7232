/** Writes the owner's settings.yaml. A second set-up changes only what it is given, and keeps the owner's edits. */
import { readFileSync, rmSync } from "node:fs";
import { parseDocument } from "yaml";
import { readSettings, SETTINGS_FILE, type SettingsFile } from "../../service/api/settings-file.ts";
import { type Layout, templateFile } from "./layout.ts";

/** By the path of a setting, such as `daily.time`. */
export type Changes = Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;

/** A workflow fetches all the evidence that it keeps, so it keeps little. */
const FOR_ACTIONS: Changes = { workers: 10, "retention.age": "14d", "retention.size": "2G" };
const ONLY_FOR_A_HOST = ["url", "listen", "verifyHere"];

export async function writeSettings(layout: Layout, given: Changes): Promise<SettingsFile> {
  const path = layout.path("owner", SETTINGS_FILE);
  const isFirst = !layout.has("owner", SETTINGS_FILE);
  const document = parseDocument(readFileSync(isFirst ? templateFile(SETTINGS_FILE) : path, "utf8"));
  const isNewWorkflow = isFirst && given.shape === "actions";
  for (const changes of isNewWorkflow ? [FOR_ACTIONS, given] : [given]) {
    for (const [name, value] of Object.entries(changes)) {
      if (value !== undefined) document.setIn(name.split("."), value);
    }
  }
  if (isNewWorkflow) for (const name of ONLY_FOR_A_HOST) document.delete(name);
  layout.write("owner", SETTINGS_FILE, document.toString({ lineWidth: 0 }));
  try {
    return await readSettings(path);
  } catch (error) {
    if (isFirst) rmSync(path);
    throw error;
  }
}
