/** Builds and starts servers by each kind of launch recipe, in the sandbox, with packages from the real registries. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { LOOPBACK, listen } from "../../dist/platform/address.js";
import { assay, CHECKOUT, codes, expectBlocked, expectPass, folder, write } from "../support/cli.ts";
import { blocksOf } from "../support/manual.ts";
import { commit, git, tinyRepository } from "../support/repositories.ts";
import { starterWith } from "../support/starter.ts";

const RULE = "NOTES-001/survives-restart";
const STARTER = readFileSync(join(CHECKOUT, "contracts/starter/index.ts"), "utf8");
const STARTER_RECIPE = /^const launch: Launch = \{$.*?^\};$/ms.exec(STARTER)[0];
const WS_VERSION: string = JSON.parse(readFileSync(join(CHECKOUT, "node_modules/ws/package.json"), "utf8")).version;

const SERVER = `import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { WebSocketServer } from "ws";
const file = process.env.NOTES_FOLDER + "/notes.json";
const notes = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
const server = createServer(async (request, response) => {
  if (request.method === "GET") return response.end(JSON.stringify(notes));
  const note = await json(request);
  notes.push(note);
  writeFileSync(file, JSON.stringify(notes));
  for (const client of feed.clients) client.send(JSON.stringify(note));
  response.writeHead(201).end(JSON.stringify(note));
});
const feed = new WebSocketServer({ server, path: "/feed" });
server.listen(Number(process.argv[2]), "127.0.0.1");`;

/** The starter contract, with the manual's example of a build with this toolchain. */
function exampleFor(toolchain: string): string {
  const example = blocksOf("docs/launch.md").find(({ text }) => text.includes(`toolchains: ["${toolchain}"]`));
  return starterWith([STARTER_RECIPE, example.text]);
}

function contractWith(fields: object): string {
  const launch = { environment: { NOTES_FOLDER: "{{data}}" }, readyPath: "/ready", ...fields };
  return starterWith([STARTER_RECIPE, `const launch: Launch = ${JSON.stringify(launch)};`]);
}

function contractThatBuilds(toolchains: string[], ...commands: string[][]): string {
  return contractWith({ build: { toolchains, commands }, command: ["./server"] });
}

const repository = folder();
const example = exampleFor("node");
let good: string;
let broken: string;
let latest: string;

function atCommit(contract: string, ref: string): string[] {
  return ["--contract", contract, "--git", repository, "--commit", ref, "--json"];
}

beforeAll(() => {
  write(join(repository, "package.json"), JSON.stringify({ name: "notes", dependencies: { ws: WS_VERSION } }));
  execFileSync("npm", ["install", "--package-lock-only", "--no-audit"], { cwd: repository });
  good = commit(repository, { "server.mjs": SERVER });
  broken = commit(repository, { "server.mjs": SERVER.replace("writeFileSync(file, JSON.stringify(notes));", "") });
  latest = commit(repository, { "README.md": "Notes" });
});

test("the manual's Node example builds a commit, and a run verifies that very build", async () => {
  const built = await assay(["build", ...atCommit(example, good)]);
  expect(built.status, built.stdout + built.stderr).toBe(0);
  expect(readFileSync(join(built.json.folder, "node_modules/ws/package.json"), "utf8")).toContain('"name": "ws"');

  const run = await assay(["run", ...atCommit(example, good)]);
  expectPass(run);
  expect(run.stderr).toContain(`Reusing the build of ${good}`);
  expect(run.json.candidate).toEqual({ kind: "git", revision: good, artifact: built.json.candidate.artifact });
});

test("bisect finds the commit that breaks a rule", async () => {
  const range = ["--git", repository, "--from", good, "--to", latest];
  const { status, json } = await assay(["bisect", RULE, "--contract", example, ...range, "--json"]);
  expect(json).toMatchObject({ last: good, before: "pass", first: broken, after: "fail", skipped: [] });
  expect(status).toBe(0);
});

test("other commands give another build of the same merge", async () => {
  git(repository, "switch", "--create", "side", good);
  const side = commit(repository, { "side.txt": "side " });
  const builtBy = async (...command: string[]): Promise<string> => {
    const { json } = await assay(["build", ...atCommit(contractThatBuilds([], command), side), "--merge-into", latest]);
    return readFileSync(join(json.folder, "made"), "utf8");
  };
  expect(await builtBy("sh", "-c", "cat side.txt README.md >made")).toBe("side Notes");
  expect(await builtBy("cp", "README.md", "made")).toBe("Notes");
});

test("a failed build names its command and the cause", async () => {
  const root = folder();
  const unlocked = commit(root, { "package.json": "{}" });
  const built = await assay(["build", "--contract", example, "--git", root, "--commit", unlocked, "--json"]);
  expectBlocked(built, "build-failed", /`npm ci` ended with status 1\. From the log: .*existing package-lock\.json/);
});

test("a command starts a release from npm, and finds node", async () => {
  const command = ["node", "--input-type=module", "--eval", SERVER, "server", "{{port}}"];
  const contract = contractWith({ npm: { package: "ws" }, command });
  expectPass(await assay(["run", "--contract", contract, "--release", WS_VERSION, "--json"]));
});

test("the manual's Rust example builds a program with a crate from the registry", async () => {
  const root = folder();
  mkdirSync(join(root, "src"));
  write(join(root, "Cargo.toml"), '[package]\nname = "server"\nedition = "2021"\n[dependencies]\nitoa = "=1.0.11"\n');
  write(join(root, "src/main.rs"), 'fn main() { print!("{}", itoa::Buffer::new().format(6 * 7)); }');
  execFileSync("cargo", ["generate-lockfile", "--quiet"], { cwd: root });
  const built = await assay([
    "build",
    "--contract",
    exampleFor("rust"),
    "--git",
    root,
    "--commit",
    commit(root),
    "--json",
  ]);
  expect(built.status, built.stdout).toBe(0);
  expect(execFileSync(join(built.json.folder, "bin/server"), { encoding: "utf8" })).toBe("42");
});

/** Gives each installed package as `name-version`. */
async function pythonPackagesOf(packages: string[], ...candidate: string[]): Promise<string[]> {
  const contract = contractWith({ python: { version: "3.12", packages, args: [] } });
  const built = await assay(["build", "--contract", contract, ...candidate, "--json"]);
  expect(built.status, built.stdout).toBe(0);
  const entries = readdirSync(join(built.json.folder, "lib/python3.12/site-packages"));
  return entries.filter((name) => name.endsWith(".dist-info")).map((name) => name.replace(".dist-info", ""));
}

test("a further Python package has its own version, or that of the release's day", async () => {
  // six 1.16.0 and idna 3.1 are of 2021, and iniconfig 2.0.0 is of 2023.
  const ofRelease = await pythonPackagesOf(["six", "iniconfig==2.0.0", "idna>=0"], "--release", "1.16.0");
  expect(ofRelease).toEqual(["idna-3.1", "iniconfig-2.0.0", "six-1.16.0"]);

  const { root } = await tinyRepository("");
  const ofCommit = await pythonPackagesOf(["openhands-sdk", "iniconfig==2.0.0"], "--git", root, "--commit", "HEAD");
  expect(ofCommit).toEqual(["iniconfig-2.0.0", "openhands_sdk-1"]);
});

interface Host {
  readonly address: string;
  readonly paths: string[];
}

async function localHost(): Promise<Host> {
  const paths: string[] = [];
  const server: Server = createServer((request, response) => {
    paths.push(request.url);
    response.end();
  });
  onTestFinished(async () => void (await once(server.close(), "close")));
  return { address: await listen(server, LOOPBACK), paths };
}

/** Asks each host in three ways, and prints the outcomes and what the build can see. It then fails, to leave its log. */
const LOOK_AROUND = `const { request } = require("node:http");
const { readFileSync, accessSync, constants } = require("node:fs");
const proxy = new URL(process.env.HTTP_PROXY);
const viaProxy = { host: proxy.hostname, port: proxy.port };
const ask = (...args) => new Promise((resolve) => {
  const done = (reply) => resolve(reply.statusCode);
  request(...args).on("response", done).on("connect", done).on("error", (error) => resolve(error.code)).end();
});
const attempt = (action) => { try { action(); return "allowed"; } catch (error) { return error.code; } };
const ways = async (address) => ({
  direct: await ask("http://" + address + "/direct"),
  proxied: await ask({ ...viaProxy, path: "http://" + address + "/proxied" }),
  tunnel: await ask({ ...viaProxy, method: "CONNECT", path: address }),
});
(async () => {
  const [registry, other, userFile] = process.argv.slice(1);
  const seen = {
    registry: await ways(registry),
    other: await ways(other),
    userFile: attempt(() => readFileSync(userFile)),
    writeNode: attempt(() => accessSync(process.execPath, constants.W_OK)),
    env: process.env,
  };
  console.log("SEEN " + JSON.stringify(seen));
  process.exit(3);
})();`;

test("a build reaches the registry and no other host, and sees no credential of the caller", async () => {
  const registry = await localHost();
  const other = await localHost();
  const npmrc = write(join(folder(), "npmrc"), `//${registry.address}/:_authToken=made-up-secret`);
  const contract = contractThatBuilds(["node"], ["node", "-e", LOOK_AROUND, registry.address, other.address, npmrc]);
  const env = {
    npm_config_registry: `http://${registry.address}/`,
    npm_config_userconfig: npmrc,
    npm_config_update_notifier: "false",
    NPM_TOKEN: "made-up-secret",
  };
  const out = join(folder(), "out");
  const run = await assay(["run", ...atCommit(contract, good), "--out", out], { env });

  expectBlocked(run, "build-failed", new RegExp(`ended with status 3\\. The build was refused ${other.address},`));
  const log = readFileSync(join(out, "build.log"), "utf8");
  expect(JSON.parse(/^SEEN (.*)/m.exec(log)[1])).toMatchObject({
    registry: { direct: "ECONNREFUSED", proxied: 200, tunnel: 200 },
    other: { direct: "ECONNREFUSED", proxied: 403, tunnel: 403 },
    userFile: "ENOENT",
    writeNode: expect.stringMatching(/^(EROFS|EACCES)$/),
    env: { npm_config_registry: env.npm_config_registry },
  });
  expect(log).not.toContain("made-up-secret");
  expect(registry.paths).toEqual(["/proxied"]);
  expect(other.paths).toEqual([]);
});

test("each missing toolchain is named before the run begins, and by the doctor", async () => {
  const contract = contractThatBuilds(["node", "go", "rust"]);
  const env = { PATH: folder() };
  const { json } = await assay(["run", ...atCommit(contract, good), "--no-sandbox"], { env });
  expect(codes(json)).toEqual(["toolchain-missing", "toolchain-missing", "toolchain-missing", "git-missing"]);
  expect(json.blockers[1].reason).toContain("needs the toolchain go");

  const bundle = join(folder(), "bundle.json");
  await assay(["pack", contract, "--out", bundle]);
  const { checks } = (await assay(["doctor", "--bundle", bundle, "--json"], { env })).json;
  const fix = expect.stringContaining("Install that toolchain");
  expect(checks.slice(0, 4)).toMatchObject([
    { name: "node", fix },
    { name: "go", fix },
    { name: "rust", fix },
    { name: "git" },
  ]);
});
