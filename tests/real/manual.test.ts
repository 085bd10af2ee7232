/** A new user, with assay installed from a git URL into a path with spaces, follows the docs in a folder of their own. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { CHECKOUT, folder, launch, write } from "../support/cli.ts";
import { blocksOf, commandsIn } from "../support/manual.ts";
import { commit, git } from "../support/repositories.ts";

let [cwd, env] = [];
const sh = (command) => launch(["sh", "-c", command], { cwd, env }).done;
const edit = (name, from, to) => write(join(cwd, name), readFileSync(join(cwd, name), "utf8").replace(from, to));

/** Releases of the Agent Server take minutes to build, so the tests of those have them. */
async function follow(text) {
  const commands = commandsIn(text).filter((each) => !/--(release|from) v?1\.|^npm /.test(each.command));
  for (const { command, status } of commands) {
    const done = await sh(command);
    expect(done.status, `${command}\n${done.stdout}${done.stderr}`).toBe(status);
    expect(done.stdout + done.stderr).not.toContain("\u001b");
  }
  return commands.length;
}

beforeAll(() => {
  const [source, prefix] = [folder(), join(folder(), "my tools")];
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
  cwd = join(folder(), "my work");
  mkdirSync(cwd);
  env = { PATH: `${prefix}/bin:${process.env.PATH}` };
});

test.for(["README.md", "docs/investigating.md"])("the commands of %s work", async (page) => {
  let followed = 0;
  for (const { text } of blocksOf(page).filter(({ language }) => language === "sh")) followed += await follow(text);
  expect(followed).toBeGreaterThan(2);
});

test("the kit's page leads to a new rule that qualifies and has types, and to a pass of the real Node-RED", async () => {
  for (const { language, text } of blocksOf("docs/kit.md")) {
    if (language === "sh") await follow(text);
    else if (text.startsWith("rule(")) edit("my-contract/index.ts", "rules: [", `rules: [${text}`);
    else edit("my-contract/reference/main.ts", /const news.*/, text);
  }
  expect((await sh("assay run --contract my-contract --fault garbles-news")).stdout).toContain("✗ announces-same-note");
  const typed = () => sh(`'${join(CHECKOUT, "node_modules/.bin/tsc")}' --project my-contract`);
  expect(await typed()).toMatchObject({ status: 0, stdout: "" });
  edit("my-contract/index.ts", "stage.restart()", "stage.reboot()");
  expect((await typed()).stdout).toContain("reboot");
});

test("every other command in the docs and in the help has only flags that exist", async () => {
  const pages = [
    "README.md",
    ...readdirSync(join(CHECKOUT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
  ];
  const texts = pages.flatMap(blocksOf).flatMap(({ language, text }) => (language === "sh" ? text : []));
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
