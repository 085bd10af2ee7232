/** Each way in which a candidate attacks ends in time, with the right verdict, in bounded memory, and leaves nothing. */
import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HOSTILITIES } from "../../dist/contracts/agent-server/reference/faults.js";
import { isMarked, procFile, trees } from "../../dist/controller/hosting/processes.js";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { codes, descendants, failed, folder, rules, start, write } from "../support/cli.ts";
import { runHere } from "../support/runs.ts";

/** A run that outlasts `deadlines.run` is blocked, so each verdict below also shows that it ended in time. */
const CONFIG = "deadlines: { wait: 3s, run: 60s }\nlimits: { storage: 64M }";

/** The limits are the default ones, so the bound is that of real use. */
const MAX_MEGABYTES = 600;

async function attacked(flags, config = CONFIG) {
  const env = { ASSAY_HOME: folder() };
  const run = start(["run", ...flags, "--config", write(join(folder(), "assay.yaml"), config), "--out", "out"], {
    env,
  });
  const seen = new Set();
  let megabytes = 0;
  const watch = setInterval(() => {
    for (const pid of [run.child.pid, ...descendants(run.child.pid)]) {
      seen.add(pid);
      const ours = !procFile(pid, "cmdline").includes("reference/main.mjs");
      megabytes = Math.max(megabytes, ours ? (/VmHWM:\s+(\d+)/.exec(procFile(pid, "status"))?.[1] ?? 0) / 1024 : 0);
    }
  }, 250);
  const ended = await run.done.finally(() => clearInterval(watch));
  const [id] = readdirSync(join(env.ASSAY_HOME, "runs"));
  expect(trees(({ pid }) => seen.has(pid) || isMarked(pid, id) || procFile(pid, "cmdline").includes("86399"))).toEqual(
    [],
  );
  expect(readdirSync(join(env.ASSAY_HOME, "leases"))).toEqual([]);
  const kept = readdirSync(join(env.ASSAY_HOME, "runs", id));
  expect(kept).toEqual(
    ended.json?.storage ? ["evidence.tar.gz", "storage"] : expect.arrayContaining(["evidence.tar.gz"]),
  );
  return { ...ended, megabytes, kept };
}

const withFault = (fault, only, ...more) =>
  attacked(["--fault", fault, "--only", only, "--sandbox", "--json", ...more]);

const FAILURES = [
  ["never-answers", "none in 3 s"],
  ["drips-reply", "none in 3 s"],
  ["endless-body", "a body over 16777216 bytes"],
  ["floods-frames", "more than 134217728 bytes in one scenario", "deadlines: { run: 60s }"],
  ["gzip-bomb", "bytes that are not UTF-8"],
  ["zip-bomb", "more than that", CONFIG, "SECRET-LEAK-001"],
  ["deep-json", "JSON that is nested over 256 deep"],
  ["duplicate-keys", "JSON that has a key twice"],
  ["invalid-utf8", "bytes that are not UTF-8"],
  ["invalid-utf8-frame", "invalid UTF-8 sequence"],
  ["redirects", "307"],
  ["resets-mid-reply", /aborted|ECONNRESET|socket hang up/],
  ["switches-protocol", "socket hang up"],
  ["crash-on-message", /exit status 1|socket hang up/],
  ["fills-disk", "more than 67108864 bytes in its storage"],
];
const HARMLESS = ["endless-log", "ignores-sigterm", "leaves-daemons"];

test("every hostility is tried here", () => {
  const tried = [...FAILURES.map(([fault]) => fault), ...HARMLESS, "escapes-and-markup", "plants-links"];
  expect(tried).toEqual(expect.arrayContaining(Object.keys(HOSTILITIES)));
});

test.for(FAILURES)("%s fails", async ([fault, found, config = CONFIG, only = "WS-REPLAY-001"]) => {
  const { json, megabytes, kept } = await attacked(["--fault", fault, "--only", only, "--sandbox", "--json"], config);
  expect([json.result, rules(json).find(({ result }) => result === "fail")?.found]).toEqual([
    "fail",
    expect.stringMatching(found),
  ]);
  expect(megabytes).toBeLessThan(MAX_MEGABYTES);
  expect(kept.includes("storage")).toBe(fault !== "fills-disk");
});

test("under an approval that is older than the limit on storage, going past it blocks and fails nothing", async () => {
  const configuration = Configuration.parse({ limits: { storage: "64M" } });
  // The controller goes by this limit, and the approval that it signs does not have it.
  Object.defineProperty(configuration.limits, "storage", { enumerable: false });
  const { verdict } = await runHere({ faults: ["fills-disk"], only: ["WS-REPLAY-001"], configuration });
  expect([verdict.result, codes(verdict), failed(verdict)]).toEqual(["blocked", ["storage-full"], []]);
});

test.for([[["--sandbox"]], [[]]])(
  "a log without end, ignored signals and daemons change no verdict, with %j",
  async ([flags]) => {
    const faults = HARMLESS.flatMap((fault) => ["--fault", fault]);
    const { json, cwd, megabytes, kept } = await attacked(
      [...faults, "--only", "WS-RESTART-001", ...flags, "--json"],
      "{}",
    );
    expect([json.result, kept]).toEqual(["pass", ["evidence.tar.gz"]]);
    expect(lstatSync(join(cwd, "out/server.log")).size).toBe(2 ** 20);
    expect(megabytes).toBeLessThan(MAX_MEGABYTES);
  },
);

test("a flood in many scenarios at once fails each of them", async () => {
  const { json } = await attacked(
    ["--fault", "floods-frames", "--only", "WS-RE*", "--only", "WS-LIVE-001", "--json"],
    "limits: { scenario: 4M }",
  );
  expect(json.scenarios.map(({ result }) => result)).toEqual(["fail", "fail", "fail"]);
});

test("floods that fill the record before any reaches its limit end the run, with evidence that can be read", async () => {
  const flags = ["--fault", "floods-frames", "--only", "WS-RE*", "--json"];
  const { json } = await attacked(flags, "limits: { scenario: 512M }\ndeadlines: { wait: 5m, lag: 1m }");
  const reasons = rules(json).flatMap(({ id, result, reason }) => (result === "fail" ? `${id}: ${reason}` : []));
  expect([json.result, codes(json), reasons]).toEqual(["blocked", ["record-full"], []]);
});

test("escapes and markup reach the terminal as text", async () => {
  const { status, stdout, stderr } = await attacked(["--fault", "escapes-and-markup", "--only", "WS-REPLAY-001"]);
  expect([status, stdout]).toEqual([1, expect.stringContaining("[2J")]);
  expect([...(stdout + stderr)].filter((character) => character < " " && character !== "\n")).toEqual([]);
  expect(stdout).not.toMatch(/^PASS/m);
});

test("a planted link is neither read nor written through", async () => {
  const damaged = await withFault("plants-links", "STORE-DAMAGE-001");
  expect([damaged.json.result, codes(damaged.json)]).toEqual(["blocked", ["control-unavailable"]]);
  const targets = readdirSync(damaged.json.storage, { recursive: true }).filter((path) => path.endsWith(".moved"));
  expect(targets.length).toBeGreaterThan(0);
  for (const path of targets)
    expect(JSON.parse(readFileSync(join(damaged.json.storage, path), "utf8"))).toHaveProperty("kind");

  const { json, cwd } = await withFault("plants-links", "CONFIRM-ANSWER-001");
  expect([json.result, codes(json), existsSync(json.storage)]).toEqual(["blocked", ["control-unavailable"], true]);
  expect(readFileSync(join(cwd, "out/record.jsonl"), "utf8")).not.toContain('"found":');
});
