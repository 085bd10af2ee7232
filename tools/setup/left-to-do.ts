/** What the owner must still do by hand after `assay setup`. Each step is a sentence, and then its commands. */
import { relative } from "node:path";
import { hostOf } from "../../github/client.ts";
import { commandLine } from "../../platform/command-line.ts";
import { quote } from "../../platform/shell.ts";
import { rulesetCommand } from "../../publisher/ruleset.ts";
import { BESIDE, SETTINGS_FILE, type SettingsFile } from "../../service/api/settings-file.ts";
import { APP_PAGE, RULESET } from "./github-files.ts";
import type { Folder, Layout } from "./layout.ts";

export type Step = readonly [sentence: string, ...commands: string[]];

/** The folder with the token that reads pull requests. */
export function readerOf({ shape }: SettingsFile): Folder {
  return shape === "host" ? "controller" : "planner";
}

/** `name` is OWNER/NAME of the server's repository. */
export function leftToDo(layout: Layout, settings: SettingsFile, name: string): Step[] {
  const { shape, gate, github, url = "", listen } = settings;
  const shown = (folder: Folder, file = ""): string => relative(".", layout.path(folder, file));
  const withSettings = (folder: Folder, ...words: string[]): string =>
    commandLine(...words, "--settings", shown(folder, SETTINGS_FILE));
  const here = relative(".", layout.root);
  const setUpAgain = (...flags: string[]): string => commandLine("setup", ...(here ? ["--out", here] : []), ...flags);
  const steps: Step[] = [];

  if (!github.appId) {
    const sentence = `Open ${shown("owner", APP_PAGE)} to create the GitHub App, and install the App on ${name}. With the code that GitHub gives you:`;
    steps.push([sentence, setUpAgain("--app-code", "CODE")]);
  }
  const reader = readerOf(settings);
  if (gate && !layout.hasMoved(reader) && !layout.has(reader, BESIDE.githubToken)) {
    const sentence = `Make a fine-grained token that can only read the contents and pull requests of ${name}, and save it in a file:`;
    steps.push([sentence, setUpAgain("--github-token", "FILE")]);
  }
  if (shape === "host") {
    steps.push([
      `Move the folders ${shown("controller")} and ${shown("publisher")} each to a machine of its own that has assay. In each folder:`,
      'sudo env "PATH=$PATH" sh install.sh',
    ]);
    const onLoopback =
      "The publisher's machine needs an HTTPS address that leads to the service, and passes WebSockets on:";
    const viaProxy = `Have an HTTPS proxy pass ${url} on to ${listen}, with WebSockets.`;
    steps.push(url.startsWith("https:") ? [viaProxy] : [onLoopback, setUpAgain("--url", "https://ADDRESS")]);
    steps.push([
      "To try both on this machine first:",
      withSettings("controller", "serve"),
      withSettings("publisher", "publish", "--follow"),
    ]);
  } else {
    const words = [
      "sh",
      relative(".", `${layout.root}/upload.sh`),
      hostOf(github.api),
      github.workflowRepository ?? "",
    ];
    steps.push([
      "Create the workflow's repository, and hand over the secrets. Let nobody else write to it.",
      words.map(quote).join(" "),
    ]);
  }
  steps.push(["Check the set-up:", withSettings("owner", "doctor")]);
  if (gate && github.appId) {
    const words = [...rulesetCommand(name, github.api), "--input", shown("owner", RULESET)];
    steps.push(["When `assay readiness` agrees, require the check and a merge queue:", words.map(quote).join(" ")]);
  }
  steps.push([`Keep the folder ${shown("owner")} to yourself, and back it up: its key decides what counts.`]);
  return steps;
}
