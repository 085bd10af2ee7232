/** Only a verdict or a finished command ends with 0. */
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ASSAY, folder, launch, write } from "../support/cli.ts";

/** The real launcher, before a program of the test's. */
async function statusOf(command, program) {
  const root = folder();
  write(join(root, "package.json"), '{ "type": "module" }');
  cpSync(ASSAY, join(root, "bin/assay.js"));
  mkdirSync(join(root, "programs/commands"), { recursive: true });
  if (program) write(join(root, "programs/commands/main.js"), program);
  return (await launch([process.execPath, join(root, "bin/assay.js"), command]).done).status;
}

const crashThen = (status) => `export const main = () => new Promise((resolve) => {
  setTimeout(resolve, 20, ${status});
  setImmediate(() => { throw new Error("a bug"); });
});`;

test.for([
  ["is missing", undefined, 2],
  ["throws as it loads", 'throw new Error("EMFILE");', 2],
  ["waits for what never comes", "export const main = () => new Promise(() => {});", 2],
  ["ends the process by itself", "export const main = () => process.exit(0);", 2],
  ["crashes, and then winds down", crashThen(0), 2],
  ["finishes", "export const main = async () => 0;", 0],
  ["gives a failure", "export const main = async () => 1;", 1],
])("a command that %s", async ([, program, status]) => {
  expect(await Promise.all(["run", "judge"].map((command) => statusOf(command, program)))).toEqual([status, status]);
});
