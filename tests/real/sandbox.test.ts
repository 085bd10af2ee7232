import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { measure } from "../../dist/controller/candidate/measure.js";
import { killCounter } from "../../dist/controller/sandbox/watchdog.js";
import {
  approve,
  assay,
  CHECKOUT,
  descendants,
  expectBlocked,
  expectPass,
  failed,
  folder,
  freePort,
  living,
  QUICK,
  SERVE,
  start,
  write,
} from "../support/cli.ts";
import { nodesBelow } from "../support/patched.ts";
import { tinyRepository } from "../support/repositories.ts";

const log = ({ cwd }) => readFileSync(join(cwd, "out/server.log"), "utf8");
const configured = (text) => ["--config", write(join(folder(), "assay.yaml"), text)];
const sandboxed = (command, ...more) => ["run", "--command", command, "--out", "out", "--json", ...more];

test("a build and a server that look around find and change nothing", async () => {
  const decoy = createServer((_request, response) => response.end()).listen(0, "127.0.0.1");
  await once(decoy, "listening");
  let visits = 0;
  decoy.on("connection", () => visits++);
  onTestFinished(() => decoy.close());
  const cwd = folder();
  const [gateway, provider] = [await freePort(), await freePort()];
  const { ASSAY_HOME, ASSAY_CACHE } = process.env;
  const paths = [
    cwd,
    join(cwd, "keys/controller.pem"),
    join(cwd, "out"),
    ASSAY_HOME,
    ASSAY_CACHE,
    join(CHECKOUT, "dist"),
  ];
  const targets = `PATHS = ${JSON.stringify(paths)}\nPORTS = ${JSON.stringify([decoy.address().port, gateway, provider])}\n`;
  const { root } = await tinyRepository(targets + readFileSync(join(CHECKOUT, "tests/support/snoop.py"), "utf8"));
  const flags = [
    ...(await approve(cwd, "--repository", root)),
    "--listen",
    `127.0.0.1:${gateway}`,
    "--provider-listen",
    `127.0.0.1:${provider}`,
  ];
  const run = await assay(
    ["prepare", "--git", root, "--commit", "main", ...flags, ...QUICK, "--out", "out", "--json"],
    {
      cwd,
      env: { CALLERS_SECRET: "x" },
    },
  );

  expectBlocked(run, "start-failed", /status 0/);
  const [build, server] = log(run)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const nothing = {
    paths: [],
    ports: [],
    proxied: [],
    listening: [8001],
    interfaces: ["lo"],
    leaks: [],
    capabilities: 0,
    namespace: false,
    victim: "1000",
  };
  // The server prints what the build saw, so the log has that path cut out too.
  expect(build).toEqual({ ...nothing, writable: ["/opt/candidate", "{{storage}}"] });
  expect(server).toEqual({ ...nothing, writable: ["{{storage}}"] });
  expect(visits).toBe(0);
  const { artifact } = run.json.candidate;
  expect(await measure(join(ASSAY_CACHE, "artifacts", artifact), new AbortController().signal)).toBe(artifact);
});

test("a command sees its folder read-only, but not the keys or the evidence in it", async () => {
  const cwd = folder();
  mkdirSync(join(cwd, "evidence"));
  write(join(cwd, "evidence/earlier"), "");
  const flags = await approve(cwd, "--repository", "acme/server");
  const run = await assay(
    sandboxed(`find . -type f | sort; touch planted 2>/dev/null; exec ${SERVE}`, ...flags, ...QUICK),
    {
      cwd,
    },
  );
  expectPass(run);
  expect([log(run), existsSync(join(cwd, "planted"))]).toEqual(["./approval.json\n./qualification.json\n", false]);
});

test("the sandbox outlives a restart, and a daemon does not", async () => {
  const daemon = `(setsid env -i sh -c 'trap "" TERM; exec sleep 600' &);`;
  const command = `echo $$ $(uname -n) $(grep -lx sleep /proc/[0-9]*/comm | wc -l); ${daemon} exec ${SERVE}`;
  const run = await assay(sandboxed(command, "--only", "WS-RESTART-001"));
  expectPass(run);
  const [first, second] = log(run)
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  expect([first.slice(1), second.slice(1)]).toEqual([
    ["assay", "0"],
    ["assay", "0"],
  ]);
  expect(second[0]).not.toBe(first[0]);
});

test("with the route shown healthy from inside, a server that never calls the model fails", async () => {
  const cwd = folder();
  write(
    join(cwd, "deaf.cjs"),
    'require("node:http").request = () => { throw new Error("no call") }; require("node:module").syncBuiltinESMExports();',
  );
  const run = await assay(sandboxed(`NODE_OPTIONS=--require=./deaf.cjs ${SERVE}`, ...QUICK), { cwd });
  expect([run.status, failed(run.json)]).toEqual([1, ["LEGACY-EVENTS-001/completes"]]);
  expectBlocked(
    await assay(sandboxed(SERVE, "--provider-url", `http://127.0.0.1:${await freePort()}`, ...QUICK)),
    "provider-unreachable",
  );
});

test("a child that goes over the cap blocks the run, and so does a build that does", async () => {
  const hog = `'${process.execPath}' -e 'const held = Buffer.alloc(4e8, 1); setInterval(() => held, 1000)' &`;
  const cap = configured("limits: { memory: 256M }");
  const run = await assay(sandboxed(`${hog} exec ${SERVE} error-swallowed`, "--only", "WS-REPLAY-001", ...cap));
  expectBlocked(run, "memory-cap", /the cap is 256 MiB/);
  expect(failed(run.json)).toEqual([]);
  const { root } = await tinyRepository('import time\nheld = b"x" * 400_000_000\ntime.sleep(60)');
  expectBlocked(await assay(["run", "--git", root, "--commit", "main", "--json", ...cap]), "memory-cap");
});

test("a kill by the kernel blocks the run", async () => {
  // The machine's memory is left alone. In a mount namespace of the test's own, a file stands in for the kernel's counter.
  const counter = write(join(folder(), "counter"), "oom_kill 0\n");
  const prefix = [
    "unshare",
    "--user",
    "--map-root-user",
    "--mount",
    "sh",
    "-c",
    'mount --bind "$0" "$1" && shift && exec "$@"',
    counter,
    killCounter(),
  ];
  const run = start(sandboxed(`exec ${SERVE} error-swallowed`, "--only", "WS-REPLAY-001"), { prefix });
  await run.says("Playing");
  write(counter, "oom_kill 1\n");
  const ended = await run.done;
  expectBlocked(ended, "out-of-memory");
  expect(failed(ended.json)).toEqual([]);
});

test("the time to live holds even when the controller is frozen", async () => {
  const run = start([
    "prepare",
    "--command",
    SERVE,
    "--ticket",
    join(folder(), "ticket.json"),
    "--json",
    ...QUICK,
    ...configured("deadlines: { run: 12s }"),
  ]);
  await run.says("assay verify");
  const started = descendants(run.child.pid);
  const roles = ["provider.mjs", "signer.mjs", "judge.mjs"].flatMap((program) => nodesBelow(run.child.pid, program));
  expect(started.length).toBeGreaterThan(roles.length + 3);
  run.child.kill("SIGSTOP");
  onTestFinished(() => run.child.kill("SIGCONT"));
  await expect.poll(() => new Set(living(started)), { timeout: 60_000 }).toEqual(new Set(roles));
  run.child.kill("SIGCONT");
  expectBlocked(await run.done, "run-timeout");
});

test("a controller that is killed takes its sandbox with it", async () => {
  const run = start(["prepare", "--command", SERVE, "--ticket", join(folder(), "ticket.json"), ...QUICK]);
  await run.says("assay verify");
  const started = descendants(run.child.pid);
  run.child.kill("SIGKILL");
  expect(started.length).toBeGreaterThan(4);
  await expect.poll(() => living(started), { timeout: 30_000 }).toEqual([]);
});

test("a server cannot put a link in place of its $TMPDIR, and can still rename a file out of it", async () => {
  const rename = (from, to) =>
    `'${process.execPath}' -e 'fs.rename(...process.argv.slice(1), (error) => console.log(error?.code ?? "moved"))' ${from} ${to}`;
  const steps = ["touch $TMPDIR/a", rename("$TMPDIR/a", "$HOME/a"), rename("$TMPDIR", "$HOME/b"), `exec ${SERVE}`];
  const run = await assay(sandboxed(steps.join("; "), ...QUICK));
  expectPass(run);
  expect(log(run).split("\n").slice(0, 2)).toEqual(["moved", "EBUSY"]);
});
