/** The controller's watch on one small server, with no verifier and no judge. */
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { watchFolder } from "../../dist/controller/disk-watch.js";
import { bareLauncher } from "../../dist/controller/hosting/bare-launcher.js";
import { OwnServer } from "../../dist/controller/hosting/own-server.js";
import { Watch } from "../../dist/controller/watch.js";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { folder, write } from "../support/cli.ts";

/** `aborts` has each fault of the set-up, with the time from which it excuses failures. */
function fakeRun() {
  const disposers = [];
  const run = {
    facts: [],
    aborts: [],
    plan: {
      candidate: { kind: "command" },
      configuration: Configuration.parse({}),
      manifest: { launch: { environment: {}, readyPath: "/" } },
    },
    signal: new AbortController().signal,
    evidence: { append() {} },
    watch: new Watch((fault) => run.abort(fault)),
    now: () => performance.now(),
    say() {},
    until: (work) => work,
    record: (fact) => run.facts.push(fact),
    abort: (fault) => run.abortSince(run.now(), fault),
    abortSince: (ms, { code }) => run.aborts.push({ code, ms }),
    defer: (_stage, dispose) => disposers.unshift(dispose),
  };
  onTestFinished(async () => {
    for (const dispose of disposers) await dispose();
  });
  return run;
}

/** In `script`, `listen()` opens the port and gives the HTTP server, and `note(name, text)` writes a file for the test. */
function serverOf(run, script, wrap = (launcher) => launcher) {
  const storage = folder();
  const main = write(
    join(storage, "main.cjs"),
    `const note = (name, text) => require("node:fs").writeFileSync(name, String(text));
    const listen = () => require("node:http").createServer((_, response) => response.end()).listen(process.env.PORT);
    note("pid", process.pid);
    setInterval(() => {}, 1000);
    ${script}`,
  );
  const launcher = wrap(bareLauncher(storage, storage, ""));
  const server = new OwnServer(run, launcher, { argv: [process.execPath, main] }, { storage }, undefined, storage);
  const noted = (name) => Number(readFileSync(join(storage, name), "utf8"));
  return { server, noted };
}

const patiently = { timeout: 20_000 };

test("the time in which a server runs on after SIGSTOP counts towards the gap before its kill", async () => {
  const run = fakeRun();
  let signalledMs = 0;
  // A timer or a helper of the server's own can send this signal.
  const resumingAtOnce = (launcher) => ({
    ...launcher,
    stop() {
      launcher.stop();
      signalledMs ||= run.now();
      for (const { pid } of launcher.processes()) process.kill(pid, "SIGCONT");
    },
  });
  const { server } = serverOf(run, "listen()", resumingAtOnce);
  await server.start();
  let toldMs = 0;
  await server.restart((stoppedMs) => {
    toldMs = stoppedMs;
  });
  expect(run.facts.find(({ event }) => event === "killed").stoppedMs).toBe(toldMs);
  expect(toldMs - signalledMs).toBeGreaterThan(900);
});

test("a server that once closed its port and listens again is not excused from that time on", async () => {
  const run = fakeRun();
  const script = `const first = listen();
    process.on("SIGUSR2", () => first.close(() => setTimeout(() => listen().on("listening", () => note("again", 1)), 400)));`;
  const { server, noted } = serverOf(run, script);
  await server.start();
  process.kill(noted("pid"), "SIGUSR2");
  await expect.poll(() => noted("again"), patiently).toBe(1);
  run.watch.look();
  const killedMs = run.now();
  process.kill(noted("pid"), "SIGTERM");
  await expect.poll(() => run.aborts[0]?.code, patiently).toBe("candidate-killed");
  expect(run.aborts[0].ms).toBeGreaterThanOrEqual(killedMs);
});

test("a program that answers in place of a slow server is a fault of the set-up from its first answer", async () => {
  const run = fakeRun();
  const other = createServer((_request, response) => response.end());
  onTestFinished(() => other.close().closeAllConnections());
  const { server, noted } = serverOf(run, 'process.on("SIGUSR2", listen); note("port", process.env.PORT)');
  const started = server.start();
  await expect.poll(() => noted("port"), patiently).toBeGreaterThan(0);
  other.listen(noted("port"), "127.0.0.1");
  await started;
  const readyMs = run.now();
  await setTimeout(20);
  process.kill(noted("pid"), "SIGUSR2");
  await expect.poll(() => run.aborts[0]?.code, patiently).toBe("port-taken");
  expect(run.aborts[0].ms).toBeLessThanOrEqual(readyMs);
});

test("a program that answers on the port after a restart is not taken for a daemon of the command's", async () => {
  const other = createServer((_request, response) => response.end());
  onTestFinished(() => other.close().closeAllConnections());
  const script =
    'if (require("node:fs").existsSync("once")) note("port", process.env.PORT); else { note("once", 1); listen(); }';
  const { server, noted } = serverOf(fakeRun(), script);
  await server.start();
  const restarted = server.restart(() => {});
  await expect.poll(() => noted("port"), patiently).toBeGreaterThan(0);
  other.listen(noted("port"), "127.0.0.1");
  await expect(restarted).rejects.toMatchObject({ code: "port-taken" });
});

test("a storage that is removed and made again between two looks is noticed", () => {
  const run = fakeRun();
  const storage = folder();
  watchFolder(run, storage);
  rmSync(storage, { recursive: true });
  mkdirSync(storage);
  run.watch.look();
  expect(run.aborts).toMatchObject([{ code: "disk-low" }]);
});
