/** A new user, with assay installed from a git URL into a path with spaces, follows the docs in a folder of their own. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { CHECKOUT, folder, launch, write } from "../support/cli.ts";
import { blocksOf, commandsIn, PAGES, patternOf } from "../support/manual.ts";
import { commit, git } from "../support/repositories.ts";

let cwd = "";
let env = {};
const sh = (command) => launch(["sh", "-c", command], { cwd, env }).done;
const edit = (name, from, to) => write(join(cwd, name), readFileSync(join(cwd, name), "utf8").replace(from, to));

/**
 * Runs the commands of one code block, and gives the output of each. It leaves out the installation, which is done
 * below, and releases of the Agent Server, which take minutes to build and have tests of their own.
 */
async function follow(text) {
  const commands = commandsIn(text).filter((each) => !/--(release|from) v?1\.|^npm /.test(each.command));
  const outputs = [];
  for (const { command, status } of commands) {
    const done = await sh(command);
    expect(done.status, `${command}\n${done.stdout}${done.stderr}`).toBe(status);
    expect(done.stdout + done.stderr).not.toContain("\u001b");
    outputs.push(done.stdout);
  }
  return outputs;
}

beforeAll(() => {
  const source = folder();
  const prefix = join(folder(), "my tools");
  for (const name of git(CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard").split("\n"))
    cpSync(join(CHECKOUT, name), join(source, name));
  commit(source);
  const outside = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cafile))/.test(name)),
  );
  execFileSync("npm", ["install", "--global", "--loglevel=error", "--prefix", prefix, `git+file://${source}`], {
    cwd: folder(),
    env: outside,
    stdio: "pipe",
  });
  env = { PATH: `${prefix}/bin:${process.env.PATH}` };
});

beforeEach(() => {
  cwd = join(folder(), "my work");
  mkdirSync(cwd);
});

test.for(["README.md", "docs/investigating.md", "docs/changes.md", "docs/handing-over.md", "docs/kit.md"])(
  "the commands of %s work",
  async (page) => {
    const outputs = [];
    for (const { language, text } of blocksOf(page)) if (language === "sh") outputs.push(...(await follow(text)));
    expect(outputs.length).toBeGreaterThan(2);
  },
);

test("the tutorial's commands print what it shows, and lead to a new rule that has types", async () => {
  let output = "";
  for (const { language, text } of blocksOf("docs/tutorial.md")) {
    if (language === "sh") output = (await follow(text)).join("");
    else if (language === "text")
      for (const line of text.trimEnd().split("\n")) expect(output).toMatch(patternOf(line));
    else if (text.startsWith("rule(")) edit("my-contract/index.ts", "rules: [", `rules: [${text}`);
    else edit("my-contract/reference/main.ts", /const news.*/, text);
  }
  const typed = () => sh(`'${join(CHECKOUT, "node_modules/.bin/tsc")}' --project my-contract`);
  expect(await typed()).toMatchObject({ status: 0, stdout: "" });
  edit("my-contract/index.ts", "stage.restart()", "stage.reboot()");
  expect((await typed()).stdout).toContain("reboot");
});

test("every other command in the docs and in the help has only flags that exist", async () => {
  const texts = PAGES.flatMap(blocksOf).flatMap(({ language, text }) => (language === "sh" ? text : []));
  const helps = new Map();
  for (const { command } of texts.flatMap(commandsIn)) {
    for (const [, name, rest] of command.matchAll(
      /(?:^|&& |-u assay )assay +((?:automation |runs (?=release))?[a-z]+)\b([^&|]*)/g,
    )) {
      if (!helps.has(name)) helps.set(name, (await sh(`assay ${name} --help`)).stdout);
      const [flags, examples = ""] = helps.get(name).split("Examples:");
      for (const flag of `${rest} ${examples}`.match(/ --[a-z-]+/g) ?? []) expect(flags, command).toContain(flag);
    }
  }
  expect(helps.size).toBeGreaterThan(12);
  expect((await sh("assay reprot")).stderr).toContain("Did you mean report?");
});
