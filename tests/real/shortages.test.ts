/** What this machine lacks, or does to a run from outside, is never held against the server. */
import { execFileSync, spawn } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { listPids, procFile, trees } from "../../dist/controller/hosting/processes.js";
import { Starvation } from "../../dist/controller/hosting/starvation.js";
import {
  assay,
  CHECKOUT,
  codes,
  expectBlocked,
  failed,
  folder,
  launch,
  living,
  QUICK,
  readLines,
  start,
  write,
} from "../support/cli.ts";
import { commandFor, nodesBelow } from "../support/patched.ts";
import { runHere } from "../support/runs.ts";

const bare = (command, ...more) => ["run", "--command", command, "--no-sandbox", "--out", "out", "--json", ...more];

/** Runs `setUp` and then the rest of the command, in a mount namespace of the test's own. */
const inNamespace = (setUp) => [
  "unshare",
  "--user",
  "--map-root-user",
  "--mount",
  "sh",
  "-c",
  `${setUp} && exec "$@"`,
  "sh",
];

function expectExcused(run, code, reason) {
  expectBlocked(run, code, reason);
  expect(failed(run.json)).toEqual([]);
}

test.for([
  ["--nofile=256", /open files.* 256 files/],
  ["--fsize=10000000", /file size/],
  ["--cpu=60", /cpu time/],
])("no server is started under `prlimit %s`", async ([limit, reason]) => {
  const run = await assay(["run", "--out", "out", "--json", ...QUICK], { prefix: ["prlimit", limit] });
  expectExcused(run, "process-limit", reason);
  expect(existsSync(join(run.cwd, "out/server.log"))).toBe(false);
});

test("a server that meets the user's limit on processes for a moment is not blamed", async () => {
  // The limit does not hold for root, so root runs a copy of the build as a user that runs nothing else.
  const isRoot = process.getuid() === 0;
  const user = isRoot ? 200_000 + process.pid : process.getuid();
  const cwd = mkdtempSync(join(tmpdir(), "assay-test-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  chmodSync(cwd, 0o777);
  for (const name of ["dist", "package.json"]) cpSync(join(CHECKOUT, name), join(cwd, name), { recursive: true });
  write(
    join(cwd, "greedy.cjs"),
    `const { prototype } = require("node:http").Server, { emit } = prototype;
    prototype.emit = function (name, request, response, ...more) {
      if (name !== "request" || request.method !== "POST") return emit.call(this, name, request, response, ...more);
      while (require("node:child_process").spawn("sleep", ["2"], { stdio: "ignore" }).on("error", () => {}).pid);
      response.writeHead(500).end();
    };`,
  );
  const threads = listPids()
    .map((pid) => procFile(pid, "status"))
    .filter((status) => status.includes(`Uid:\t${user}\t`))
    .reduce((sum, status) => sum + Number(/Threads:\s+(\d+)/.exec(status)[1]), 0);
  const asUser = isRoot ? ["setpriv", `--reuid=${user}`, `--regid=${user}`, "--clear-groups"] : [];
  const command = `'${process.execPath}' --require ./greedy.cjs dist/programs/reference/main.mjs`;
  const argv = [...asUser, "prlimit", `--nproc=${threads + 160}`, process.execPath, "dist/bin/assay.js"];
  const env = { ASSAY_HOME: join(cwd, "home"), ASSAY_CACHE: join(cwd, "cache"), HOME: cwd };
  const run = await launch([...argv, ...bare(command, ...QUICK)], { cwd, env }).done;
  expect(run.stderr).toContain("Playing");
  expectExcused(run, "process-limit", /`ulimit -u` allows/);
});

test.for([
  ["pids.events", "max 1", /refused to start a process/],
  ["pids.current", "990", /pids.max allows 1000/],
])("the cgroup's %s shows a shortage of processes", async ([name, text, reason]) => {
  // The machine's cgroups are left alone. Plain files stand in for them, in the layouts of both versions.
  const cgroup = folder();
  const files = { "pids.max": "1000", "pids.current": "100", "pids.events": "max 0" };
  for (const [file, content] of Object.entries(files)) write(join(cgroup, file), content);
  symlinkSync(".", join(cgroup, "pids"));
  const script = `onPost((_request, response) => {
    fs.writeFileSync(${JSON.stringify(join(cgroup, name))}, "${text}");
    return response.writeHead(500).end();
  })`;
  const prefix = inNamespace(`mount --bind '${cgroup}' /sys/fs/cgroup`);
  expectExcused(await assay(bare(commandFor(script), ...QUICK), { prefix }), "process-limit", reason);
});

/** With no sandbox, the server's process can play the part of the rest of the machine. `top` is its storage. */
function onSmallDisk(mishap) {
  const disk = folder();
  const script = `import { execFileSync } from "node:child_process";
    const disk = ${JSON.stringify(disk)}, top = fs.realpathSync(process.env.HOME + "/..");
    onPost((_request, response) => { ${mishap}; return response.writeHead(500).end(); })`;
  const prefix = inNamespace(`mount -t tmpfs -o size=512m,nr_inodes=3000 tmpfs '${disk}'`);
  return assay(bare(commandFor(script), ...QUICK), { prefix, env: { ASSAY_HOME: join(disk, "home") } });
}

test("a disk that had no free inode a moment ago, and has few now, blocks the run", async () => {
  const run = await onSmallDisk(`fs.mkdirSync(disk + "/other");
    try { for (let n = 0; ; n++) fs.writeFileSync(disk + "/other/" + n, ""); } catch {}
    for (let n = 0; n < 100; n++) fs.rmSync(disk + "/other/" + n)`);
  expectExcused(run, "disk-low", /free inodes/);
});

test("a storage that vanishes blocks the run", async () => {
  expectExcused(await onSmallDisk('fs.renameSync(top, top + "-moved")'), "disk-low", /was removed/);
});

test("a storage that becomes read-only blocks the run", async () => {
  const { status, json } = await onSmallDisk('execFileSync("mount", ["--bind", "-o", "ro", top, top])');
  expect([status, json.result]).toEqual([2, "blocked"]);
});

test.for([
  ["is not ready", 503],
  ["answers as if it were ready", 200],
])("a port that is taken during a restart by a program that %s blocks the run", async ([, status]) => {
  const note = join(folder(), "port");
  const thief = createServer((_request, response) => response.writeHead(status).end());
  onTestFinished(() => thief.close().closeAllConnections());
  const script = `if (isRestart) {
    fs.writeFileSync("${note}.new", process.env.PORT);
    fs.renameSync("${note}.new", "${note}");
    while (fs.existsSync("${note}")) await new Promise((resolve) => setTimeout(resolve, 10));
  }`;
  const run = start(bare(commandFor(script), "--only", "WS-RESTART-001"));
  await expect.poll(() => existsSync(note), { timeout: 60_000 }).toBe(true);
  thief.listen(Number(readFileSync(note, "utf8")), "127.0.0.1", () => rmSync(note));
  expectExcused(await run.done, "port-taken");
});

test("a relay that is stopped is not taken for a silent server", async () => {
  const say = (text) => text.startsWith("Playing") && process.kill(nodesBelow(process.pid, "relay.mjs")[0], "SIGSTOP");
  const settings = { deadlines: { wait: 2 } };
  const { verdict } = await runHere({ only: ["LEGACY-EVENTS-001"], sandboxed: true, settings, say });
  expect([codes(verdict), failed(verdict)]).toEqual([["candidate-stopped"], []]);
});

test("a controller that has run out of file descriptors still ends the server", async () => {
  const run = start(bare(commandFor("onPost(() => true)"), ...QUICK));
  await run.says("Playing");
  const servers = nodesBelow(run.child.pid, "patched.mjs");
  onTestFinished(() => living(servers).map((pid) => process.kill(pid, "SIGKILL")));
  execFileSync("prlimit", [`--pid=${run.child.pid}`, "--nofile=3"]);
  await run.done;
  expect(servers).toHaveLength(1);
  await expect.poll(() => living(servers), { timeout: 10_000 }).toEqual([]);
});

/** The first core that this process may use. */
const CORE = /Cpus_allowed_list:\s+(\d+)/.exec(procFile("self", "status"))[1];

/** Programs that keep that core busy, each in a session of its own. Gives their pids. */
function hogs(count) {
  const argv = ["-c", CORE, "sh", "-c", "while :; do :; done"];
  const children = Array.from({ length: count }, () => spawn("taskset", argv, { detached: true }));
  onTestFinished(() => children.map((child) => child.kill("SIGKILL")));
  return children.map(({ pid }) => pid);
}

const SPIN_ON_CORE = `childProcess.execFileSync("taskset", ["-p", "-c", "${CORE}", String(process.pid)]); for (;;);`;
const spinning = (script) => commandFor(`import childProcess from "node:child_process"; ${script}`);

test.for([false, true])(
  "a restart that gets no core is blocked, and the probes show it (sandbox: %s)",
  async (sandboxed) => {
    const out = join(folder(), "out");
    const { verdict } = await runHere({
      command: spinning(`if (isRestart) { ${SPIN_ON_CORE} }`),
      only: ["WS-RESTART-001"],
      settings: { deadlines: { start: 4 } },
      say: (text) => text.startsWith("Killing") && hogs(6),
      sandboxed,
      out,
    });
    expect([codes(verdict), failed(verdict)]).toEqual([["machine-busy"], []]);
    const probes = readLines(join(out, "record.jsonl")).filter(({ kind }) => kind === "probe");
    expect(probes.at(-1).starvedMs[0]).toBeGreaterThan((probes.at(-1).ms - probes.at(-2).ms) / 2);
  },
);

test("processes that take the core from each other are not starved", async () => {
  const starvation = new Starvation();
  const pids = hogs(24);
  starvation.add(() => pids.map((pid) => `/proc/${pid}`));
  const starvedMs = starvation.stopwatch();
  const began = performance.now();
  await setTimeout(1000);
  expect(starvedMs()).toBeLessThan((performance.now() - began) / 2);
});

async function playClient(command, deadlines, say = () => {}) {
  return runHere({ only: ["CLIENT-TYPESCRIPT-001"], settings: { deadlines }, command, sandboxed: true, say });
}

test.for([
  ["SIGKILL", "client"],
  ["SIGSTOP", "client"],
  ["SIGKILL", "relay"],
])("%s to a released client's %s process blocks the run", async ([signal, victim]) => {
  const running = playClient(commandFor("onPost(() => true)"), { start: 20 });
  const clients = () => nodesBelow(process.pid, "--input-type=module");
  await expect.poll(clients, { timeout: 120_000 }).toHaveLength(1);
  const isClients = (relay) => trees(({ pid }) => pid === relay).includes(clients()[0]);
  process.kill(victim === "client" ? clients()[0] : nodesBelow(process.pid, "relay.mjs").find(isClients), signal);
  const { verdict } = await running;
  expect([codes(verdict), failed(verdict)]).toEqual([["client-killed"], []]);
});

test("a released client that runs out of time because the server gets no core blocks the run", async () => {
  const say = (text) => text.startsWith("Playing") && hogs(6);
  const { verdict } = await playClient(spinning(`onPost(() => { ${SPIN_ON_CORE} })`), { start: 6 }, say);
  expect([codes(verdict), failed(verdict)]).toEqual([["machine-busy"], []]);
});
