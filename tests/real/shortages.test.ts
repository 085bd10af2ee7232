/** What this machine lacks, or does to a run from outside, is never held against the server. */
import { execFileSync, spawn } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listPids, procFile } from "../../dist/controller/hosting/processes.js";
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
const configured = (text) => ["--config", write(join(folder(), "assay.yaml"), text)];

/** Runs `setUp` and then the rest of the command, in a mount namespace of the test's own. */
const inNamespace = (setUp) => ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", `${setUp} && exec "$@"`, "sh"];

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
  execFileSync("ln", ["-s", ".", join(cgroup, "pids")]);
  const script = `onPost((_request, response) => {
    fs.writeFileSync(${JSON.stringify(join(cgroup, name))}, "${text}");
    return response.writeHead(500).end();
  })`;
  const prefix = inNamespace(`mount --bind '${cgroup}' /sys/fs/cgroup`);
  expectExcused(await assay(bare(commandFor(script), ...QUICK), { prefix }), "process-limit", reason);
});

test.for([
  [
    "has no free inode for a moment",
    `const other = process.env.HOME.replace(/home.*/, "other"); fs.mkdirSync(other);
    try { for (let n = 0; ; n++) fs.writeFileSync(other + "/" + n, ""); } catch {}
    setTimeout(() => fs.rmSync(other, { recursive: true }), 500)`,
    /free inodes/,
  ],
  ["loses the storage", 'fs.renameSync(process.env.HOME + "/..", process.env.HOME + "/../../moved")', /was removed/],
  [
    "makes the storage read-only",
    `const top = fs.realpathSync(process.env.HOME + "/..");
    execFileSync("mount", ["--bind", "-o", "ro", top, top])`,
    /read-only/,
  ],
])("the server is not blamed when the disk %s", async ([, mishap, reason]) => {
  // With no sandbox, the server's process can play the part of the rest of the machine.
  const script = `const { execFileSync } = await import("node:child_process");
    onPost((_request, response) => { ${mishap.replace('process.env.HOME + "/..",', 'fs.realpathSync(process.env.HOME + "/.."),')}; return response.writeHead(500).end(); })`;
  const disk = folder();
  const prefix = inNamespace(`mount -t tmpfs -o size=512m,nr_inodes=3000 tmpfs '${disk}'`);
  const run = await assay(bare(commandFor(script), ...QUICK), { prefix, env: { ASSAY_HOME: join(disk, "home") } });
  expectExcused(run, "disk-low", reason);
});

test.for([
  ["answers nothing", 503],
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

test("a controller that has run out of file descriptors still ends the server, and does not pass", async () => {
  const run = start(bare(commandFor("onPost(() => true)"), ...QUICK));
  await run.says("Playing");
  const servers = nodesBelow(run.child.pid, "patched.mjs").filter((pid) => pid !== run.child.pid);
  onTestFinished(() => living(servers).map((pid) => process.kill(pid, "SIGKILL")));
  execFileSync("prlimit", [`--pid=${run.child.pid}`, "--nofile=3"]);
  expect((await run.done).status).toBe(2);
  expect(servers).toHaveLength(1);
  await expect.poll(() => living(servers), { timeout: 10_000 }).toEqual([]);
});

/** The first core that this process may use. */
const CORE = /Cpus_allowed_list:\s+(\d+)/.exec(procFile("self", "status"))[1];
const SPIN = "for (;;);";

/** Gives a command for a server that gets next to nothing of its core once it spins, since another program has that. */
function besideHog(script) {
  const hog = spawn("taskset", ["-c", CORE, "sh", "-c", "while :; do :; done"]);
  onTestFinished(() => hog.kill("SIGKILL"));
  const yieldCore = `const yieldCore = () => {
    childProcess.execFileSync("taskset", ["-a", "-p", "-c", "${CORE}", String(process.pid)]);
    for (const thread of fs.readdirSync("/proc/self/task")) os.setPriority(Number(thread), 19);
  }`;
  return commandFor(`import childProcess from "node:child_process"; import os from "node:os"; ${yieldCore}; ${script}`);
}
