/** Stands in for the four actions that the workflows use. Each input is a variable WITH_NAME. */
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";

const [uses, permission] = process.argv.slice(2);
const { HOSTED, ARTIFACTS, WITH_name: name, WITH_path: path = ".", WITH_pattern: pattern, WITH_ref: ref } = process.env;

const ACTIONS = {
  "actions/setup-node": () => {},
  "actions/checkout": () => {
    if (!["read", "write"].includes(permission)) throw new Error("The job's token cannot read the repository.");
    execFileSync("git", [
      "clone",
      "--quiet",
      "--depth=1",
      "--branch",
      ref ?? "main",
      `file://${HOSTED}/repository`,
      path,
    ]);
    const mayPush = permission === "write" && process.env.WITH_persist_credentials !== "false";
    if (!mayPush) execFileSync("git", ["-C", path, "remote", "set-url", "--push", "origin", "/forbidden"]);
  },
  "actions/upload-artifact": () => {
    if (existsSync(path)) cpSync(path, join(ARTIFACTS, name, basename(path)));
  },
  "actions/download-artifact": () => {
    const names = name ? [name] : readdirSync(ARTIFACTS).filter((each) => each.startsWith(pattern.replace(/\*$/, "")));
    for (const each of names) cpSync(join(ARTIFACTS, each), path, { recursive: true });
  },
};

ACTIONS[uses.split("@")[0]]();
