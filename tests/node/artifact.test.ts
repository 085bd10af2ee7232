/** What the controller makes of a Python environment and of a cached build, before and after a run. */
import { execFileSync } from "node:child_process";
import { chmodSync, linkSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { Builds } from "../../dist/controller/candidate/builds.js";
import { venv } from "../../dist/controller/candidate/installed.js";
import { measure } from "../../dist/controller/candidate/measure.js";
import { folder, write } from "../support/cli.ts";

const SITE = "lib/python3.12/site-packages";
const MODULE = `${SITE}/server.py`;
const { signal } = new AbortController();

function makeEnvironment() {
  const root = folder();
  for (const name of ["bin", SITE]) mkdirSync(join(root, name), { recursive: true });
  for (const name of ["bin/python", "pyvenv.cfg", MODULE]) write(join(root, name), "good");
  return root;
}

function resolveVenv(root, { sandboxed = true, say = () => {} } = {}) {
  const launch = { python: { packages: ["acme-server"], args: [] } };
  const run = { plan: { sandboxed, manifest: { launch } }, signal, say, stage: (_name, _text, work) => work(() => {}) };
  return venv(run, { folder: root });
}

async function watchedVenv() {
  const root = makeEnvironment();
  return { file: join(root, MODULE), check: (await resolveVenv(root)).checkUnchanged };
}

async function watchedBuild() {
  const draft = makeEnvironment();
  const builds = new Builds(folder());
  const build = await builds.keep({}, { build: { artifact: await measure(draft) }, folder: draft }, signal);
  return { file: join(builds.folder(build), MODULE), check: builds.watch(build) };
}

const link = (file) => linkSync(file, join(folder(), "link"));

function keepingTime(file, change) {
  const reference = join(folder(), "time");
  execFileSync("touch", ["-r", file, reference]);
  change();
  execFileSync("touch", ["-r", reference, file]);
}

function changeAndPutBack(file) {
  write(file, "evil");
  write(file, "good");
}

describe.for([
  ["an environment", watchedVenv],
  ["a cached build", watchedBuild],
])("a file of %s", ([, watched]) => {
  async function checkAfter(act) {
    const { file, check } = await watched();
    // The kernel's clock for files moves in steps of some milliseconds.
    await setTimeout(20);
    act(file);
    return check();
  }

  test("may get a new hard link", () => expect(checkAfter(link)).resolves.toBeUndefined());

  test.for([
    ["is removed", rmSync],
    ["is changed and put back", changeAndPutBack],
    ["is changed and put back with its old time", (file) => keepingTime(file, () => changeAndPutBack(file))],
    ["gets a link, and is changed and put back", (file) => [link(file), changeAndPutBack(file)]],
    [
      "gets a link, and is changed with its old time",
      (file) => [link(file), keepingTime(file, () => write(file, "evil"))],
    ],
    ["gets a link, and another mode", (file) => [link(file), chmodSync(file, 0o600)]],
    [
      "gets a link, and is moved away and back",
      (file) => [link(file), renameSync(file, `${file}~`), renameSync(`${file}~`, file)],
    ],
  ])("blocks the run if it %s", ([, act]) =>
    expect(checkAfter(act)).rejects.toMatchObject({ code: "artifact-changed" }),
  );
});

describe("an editable install", () => {
  function withInstall(name, editable = true) {
    const root = makeEnvironment();
    const source = folder();
    const distInfo = join(root, SITE, `${name}-1.0.dist-info`);
    mkdirSync(distInfo);
    write(join(distInfo, "direct_url.json"), JSON.stringify({ url: pathToFileURL(source), dir_info: { editable } }));
    return { root, source };
  }

  test("of the server blocks a sandboxed run before the start, with the cause and what to do", async () => {
    const { root, source } = withInstall("Acme_Server");
    const error = await resolveVenv(root).catch((thrown) => thrown);
    expect(error.code).toBe("candidate-absent");
    expect(error.message).toContain(`acme-server is an editable install, with its source in ${source}`);
    expect(error.message).toMatch(/--no-editable.*--no-sandbox/);
  });

  test.for([
    ["acme_server", false, /digest does not cover/],
    ["some_tool", true, /cannot import/],
  ])("of %s is only mentioned (sandbox: %s)", async ([name, sandboxed, remark]) => {
    const said = [];
    await resolveVenv(withInstall(name).root, { sandboxed, say: (text) => said.push(text) });
    expect(said).toEqual([expect.stringMatching(remark)]);
  });

  test("is told from a copy that was installed from a folder", async () => {
    const { candidate } = await resolveVenv(withInstall("acme_server", false).root);
    expect(candidate.kind).toBe("venv");
  });
});
