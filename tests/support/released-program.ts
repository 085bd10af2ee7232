/** Builds a released version of assay from the repository's history, and compares its surface with today's. */
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "vitest";
import { CHECKOUT, folder, launch } from "./cli.ts";

const running = new Set();

/** Stops each command that a test has left running. */
export async function stopPrograms() {
  for (const { child } of running) child.kill();
  await Promise.all([...running].map(({ done }) => done));
}

/** A program is known only by its package's folder, and is driven only through its command line. */
function programAt(name, root) {
  function start(args, options) {
    const command = launch([process.execPath, join(root, "dist/bin/assay.js"), ...args], options);
    running.add(command);
    command.done.finally(() => running.delete(command));
    return command;
  }
  return { name, root, start };
}

export const TODAY = programAt("today's program", CHECKOUT);

/** Installs the commit's dependencies from its own lock file, and runs its own build. */
export async function buildReleased(commit) {
  const archive = spawnSync("git", ["archive", commit], { cwd: CHECKOUT, maxBuffer: 2 ** 28 });
  if (archive.status !== 0) {
    throw new Error(
      `This test builds the released commit ${commit}, which git cannot read here. ` +
        `It needs a clone with the whole history: in a shallow clone, run \`git fetch --unshallow\`.\n${archive.stderr}`,
    );
  }
  const root = folder();
  execFileSync("tar", ["-x", "-C", root], { input: archive.stdout });
  const install = ["ci", "--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
  for (const args of [install, ["run", "build"]]) {
    const { status, stdout, stderr } = await launch(["npm", ...args], { cwd: root }).done;
    expect(status, stdout + stderr).toBe(0);
  }
  return programAt("the released program", root);
}

/**
 * A program at work in one folder. `expectExit` runs a command line, demands its exit status, and notes its JSON.
 * Words that differ from one session to the next, such as a run's id, come after the line.
 */
export function session(program, where, outputs = []) {
  async function expectExit(wanted, line, ...moreWords) {
    const ended = await program.start([...line.split(" "), ...moreWords], where).done;
    expect(ended.status, `${program.name}: assay ${line}\n${ended.stderr}${ended.stdout.slice(0, 3000)}`).toBe(wanted);
    outputs.push({ asked: line, json: ended.json });
    return ended.json;
  }
  return { expectExit, outputs };
}

/** Each field with its type, as in `.runs[].result: string`. */
function fieldsOf(value, path = "") {
  if (value === undefined) return [];
  if (value === null) return [`${path}: null`];
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (typeof value !== "object") return [`${path}: ${typeof value}`];
  const inner = Object.entries(value).flatMap(([name, item]) => fieldsOf(item, `${path}.${name}`));
  return [`${path}: object`, ...inner];
}

/** The JSON fields of the released program's outputs that today's outputs lack, or have with another type. */
export function lostFields(releasedOutputs, todaysOutputs) {
  expect(todaysOutputs.map(({ asked }) => asked)).toEqual(releasedOutputs.map(({ asked }) => asked));
  return releasedOutputs.flatMap(({ asked, json }, index) => {
    const kept = new Set(fieldsOf(todaysOutputs[index].json));
    const lost = [...new Set(fieldsOf(json))].filter((field) => !kept.has(field));
    return lost.map((field) => `${asked}: ${field}`);
  });
}

/** What an entry of the help says in brackets at its end: the choices, a default value and a variable's name. */
function factsOf(name, description) {
  const choices = /choices: ((?:"[^"]*",? ?)+)/.exec(description)?.[1].match(/"[^"]*"/g) ?? [];
  const others = description.match(/default: "[^"]*"|env: \w+/g) ?? [];
  return [...choices.map((choice) => `choice: ${choice}`), ...others].map((fact) => `${name} has ${fact}`);
}

/**
 * Reads a command's `--help`. `accepts` lists the command, its arguments, its flags and their choices.
 * The names of values and all descriptions are left out, since those may change.
 */
export async function readHelp(program, words) {
  const { stdout } = await program.start([...words, "--help"]).done;
  const [, command, usage] = /^Usage: ([a-z ]*[a-z])(.*)/.exec(stdout) ?? ["", "no help", ""];
  const positions = usage.match(/[<[][A-Z_]+(\.\.\.)?[>\]]/g) ?? [];
  const accepts = [command];
  for (const [index, position] of positions.entries()) {
    accepts.push(`argument ${index + 1}`);
    if (position.startsWith("[")) accepts.push(`argument ${index + 1} may be left out`);
    if (position.includes("...")) accepts.push(`argument ${index + 1} may be repeated`);
  }

  const subcommands = [];
  let heading = "";
  for (const line of stdout.replace(/\n {3,}/g, " ").split("\n")) {
    const [, term, description] = /^ {2}(\S.*?) {2,}(.*)/.exec(line) ?? [];
    if (!term) {
      heading = line;
    } else if (term.startsWith("-")) {
      const value = term.includes("<") ? " VALUE" : "";
      for (const flag of term.match(/(?<!\S)--?[\w-]+/g)) accepts.push(flag + value, ...factsOf(flag, description));
    } else if (heading === "Commands:") {
      subcommands.push(term.split(" ")[0]);
    } else {
      accepts.push(...factsOf("an argument", description));
    }
  }
  return { accepts, subcommands: subcommands.filter((name) => name !== "help") };
}
