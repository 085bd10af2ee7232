/** Git repositories laid out as the Agent Server's: a uv workspace with a lock file. */
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findToolchain } from "../../dist/controller/candidate/uv.js";
import { quickScope } from "../../dist/tools/run/preflight.js";
import { CHECKOUT, folder, launch, REFERENCE, write } from "./cli.ts";

const MEMBERS = ["openhands-agent-server", "openhands-sdk", "openhands-tools"];

export function git(cwd, ...args) {
  const settings = ["user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false", "tag.gpgsign=false"];
  return execFileSync("git", [...settings.flatMap((each) => ["-c", each]), ...args], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
  }).trim();
}

export function commit(root, files = {}) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    write(join(root, name), content);
  }
  git(root, "init", "--initial-branch=main");
  git(root, "add", "--all");
  git(root, "commit", "--message", "A change");
  return git(root, "rev-parse", "HEAD");
}

export async function uv(cwd, args, input) {
  const { uv: program, python } = await findToolchain(quickScope(), "3.12", true);
  // This process must stay free, since it may be the one that serves the package index.
  const running = launch([program, "--quiet", ...args], { cwd, input, env: { UV_PYTHON: python } });
  const { status, stdout, stderr } = await running.done;
  if (status !== 0) throw new Error(`uv ${args.join(" ")} failed: ${stderr}`);
  return stdout;
}

async function workspace(root, files, ...lockFlags) {
  commit(root, {
    ...files,
    ".python-version": "3.13\n",
    "pyproject.toml": `[tool.uv.workspace]\nmembers = ${JSON.stringify(MEMBERS)}\n[tool.uv.sources]\n${MEMBERS.map((name) => `${name} = { workspace = true }\n`).join("")}`,
  });
  await uv(root, ["lock", ...lockFlags]);
  return { root, commit: commit(root) };
}

/** The real server's source, from the source archives of a release. */
export async function realRepository(version, cutOff) {
  const root = folder();
  const pins = MEMBERS.map((name) => `${name}==${version}`).join("\n");
  const lock = await uv(root, ["pip", "compile", "--no-deps", "--format", "pylock.toml", "-"], pins);
  for (const [, name, url] of lock.matchAll(/name = "(.+)"\n.*\nsdist = \{ url = "([^"]+)"/g)) {
    mkdirSync(join(root, name));
    const input = Buffer.from(await (await fetch(url)).arrayBuffer());
    execFileSync("tar", ["-xz", "--no-same-owner", "--strip-components=1", "-C", join(root, name)], { input });
  }
  return workspace(root, {}, "--exclude-newer", cutOff);
}

/** Packages with no dependencies, whose build and whose server run `script` and print what it says. */
export function tinyRepository(script, files = {}) {
  const backend = readFileSync(join(CHECKOUT, "tests/support/backend.py"));
  const members = MEMBERS.flatMap((name) => [
    [`${name}/backend.py`, backend],
    [
      `${name}/pyproject.toml`,
      `[project]\nname = "${name}"\nversion = "1"\nrequires-python = ">=3.12"\n[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n`,
    ],
  ]);
  return workspace(folder(), { ...Object.fromEntries(members), [`${MEMBERS[0]}/script.py`]: script, ...files });
}

/** Packages that are laid out as the real ones, and that uv builds by itself. `main` is the file that has `script`. */
export async function plainRepository(script) {
  const members = MEMBERS.flatMap((name) => {
    const module = name.replace("openhands-", "").replace("-", "_");
    const backend = `[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n[tool.uv.build-backend]\nmodule-root = ""\nmodule-name = "openhands.${module}"\n`;
    return [
      [`${name}/pyproject.toml`, `[project]\nname = "${name}"\nversion = "1"\nrequires-python = ">=3.12"\n${backend}`],
      [`${name}/openhands/${module}/__init__.py`, ""],
    ];
  });
  const main = `${MEMBERS[0]}/openhands/agent_server/__main__.py`;
  const { root } = await workspace(folder(), { ...Object.fromEntries(members), [main]: script });
  return { root, main: join(root, main) };
}

/** The script of a server that is the reference server, with the faults that this Python expression gives. */
export function referenceScript(faults = "[]") {
  return `import base64, os, sys
if "--port" in sys.argv:
    open("/tmp/main.mjs", "wb").write(base64.b64decode("${readFileSync(REFERENCE, "base64")}"))
    os.execvp("node", ["node", "/tmp/main.mjs", *(${faults})])
`;
}
