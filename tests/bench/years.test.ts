/** Prints what a long log costs, and how large the state folder gets in a year. */
import { execFileSync } from "node:child_process";
import { createPublicKey } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { endOf } from "../../dist/controller/state/attempts.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { publicPem } from "../../dist/evidence-schema/keys.js";
import { signStatement } from "../../dist/evidence-schema/statements.js";
import { requestListener } from "../../dist/service/routes.js";
import { lastWordOn } from "../../dist/tools/retention/last-word.js";
import { prune } from "../../dist/tools/retention/prune.js";
import { sizesIn } from "../../dist/tools/retention/sizes.js";
import { newRunId } from "../../dist/tools/run/plan.js";
import { assay, write } from "../support/cli.ts";
import { KEYS } from "../support/forge.ts";
import { DAY, ledger } from "../support/ledger.ts";
import { beginRun, commitFrom, madeUpRun } from "../support/made-up-runs.ts";
import { simulate } from "../support/simulation.ts";

const RUNS = Number(process.env.RUNS ?? 100_000);
const RUNS_A_DAY = 107;
const resultOf = (number) => (number % 10 === 9 ? "fail" : "pass");
const askedFor = (number) =>
  number % RUNS_A_DAY === 0
    ? { ref: commitFrom("day", number), daily: true }
    : { ref: commitFrom("head", number), base: commitFrom("base", Math.floor(number / 18)), pull: number };
const seconds = (since) => Number(((performance.now() - since) / 1000).toFixed(2));

afterEach(() => vi.useRealTimers());

/** Runs that have been pruned, so that each has four entries. They are written without waiting for the disk. */
async function fillLog({ records, approval }) {
  mkdirSync(records.log.folder);
  let [index, previous] = [0, null];
  for (let number = 0; number < RUNS; number += 1) {
    const ref = { run: `old-${number}`, approval: approval.digest, key: publicPem(KEYS.controller) };
    const at = new Date(Date.now() - ((RUNS - number) * DAY) / RUNS_A_DAY).toISOString();
    const { events, verdictOf } = madeUpRun(approval, ref.run, askedFor(number));
    const ended = endOf(verdictOf(resultOf(number)));
    const failed = [
      ...ended.failed,
      ...Array.from({ length: 190 }, (_, rule) => `SOME-SCENARIO-${rule}/a-proposed-rule`),
    ];
    for (const event of [...events, ended, { kind: "pruned", failed, wasWhole: true }]) {
      const entry = { ...ref, index, previous, at, event };
      const { envelope } = await signStatement("attempt", entry, { approval: approval.digest }, KEYS.controller);
      write(join(records.log.folder, `${String(index).padStart(8, "0")}.dsse.json`), envelope);
      [index, previous] = [index + 1, sha256(envelope)];
    }
  }
  const began = performance.now();
  await records.log.read();
  console.log(`The first index of ${index} entries: ${seconds(began)} s`);
}

test("commands on a long log, with 300 open pull requests", async () => {
  const it = await simulate({ days: 0, hours: 5, open: 300, workers: 20, prepare: fillLog });
  vi.useRealTimers();
  it.service.publisher.hear({ approval: it.approval.digest, version: 1, trouble: null });
  const token = "p".repeat(40);
  const server = createServer(requestListener(it.service, { publisher: token }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const remote = [
    "--controller",
    `http://127.0.0.1:${server.address().port}`,
    "--token",
    write(join(it.cwd, "token"), token),
  ];
  const { gate } = await it.service.status();
  write(
    join(it.controller, "plan.json"),
    JSON.stringify({ format: "assay.plan/1", runs: [], gate, changes: it.service.gate.openChanges }),
  );
  const peak = write(
    join(it.cwd, "peak.cjs"),
    'process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS));',
  );
  const local = { ASSAY_HOME: it.controller };
  const commands = {
    "status, of the folder": [["status"], local],
    "status, of the service": [["status", ...remote]],
    "runs, of the folder": [["runs"], local],
    "runs, of the service": [["runs", ...remote]],
    "a round of the publisher": [["publish", "--gate", "--trust", "owner.pub.pem", ...remote, ...it.hub.flags]],
    "runs --json, which lists all": [["runs", "--json"], local],
  };
  for (const [name, [args, env]] of Object.entries(commands)) {
    const figures = [];
    for (const _ of [1, 2, 3]) {
      const began = performance.now();
      const prefix = ["sh", "-c", 'exec "$@" >output', "sh"];
      const { status, stderr } = await assay(args, {
        prefix,
        cwd: it.cwd,
        env: { ...env, NODE_OPTIONS: `--require ${peak}` },
      });
      expect(status, stderr + execFileSync("head", ["-c", "2000", join(it.cwd, "output")])).toBe(0);
      figures.push(`${seconds(began)} s, ${Math.round(/peak (\d+)/.exec(stderr)[1] * 1.024e-3)} MB`);
    }
    console.log(`${name}: ${figures.join("; ")}`);
  }
});

test("a year of runs stays within the retention's size, pruned once a day", async () => {
  const retention = { seconds: 30 * 86_400, bytes: 20 * 2 ** 30 };
  const it = await ledger();
  onTestFinished(it.hub.close);
  const signer = {
    key: KEYS.controller,
    lastWordOn: (run) => lastWordOn(run, it.records, [createPublicKey(KEYS.owner)]),
  };
  const allocate = (run, name, megabytes) =>
    execFileSync("fallocate", ["-l", `${megabytes}MB`, join(it.controller, "runs", run, name)]);
  let largest = 0;
  for (let number = 0; number < 365 * RUNS_A_DAY; number += 1) {
    vi.setSystemTime(Date.now() + DAY / RUNS_A_DAY);
    const run = newRunId();
    await (await beginRun(it, run, askedFor(number)))(resultOf(number));
    allocate(run, "report.html.gz", 13);
    if (resultOf(number) === "fail") {
      mkdirSync(join(it.controller, "runs", run, "storage"));
      allocate(run, "storage/files", 50);
    }
    if ((number + 1) % RUNS_A_DAY !== 0) continue;
    largest = Math.max(largest, (await sizesIn(it.controller)).total);
    await prune({ records: it.records, retention, signer, openCommits: [] });
  }
  const kept = readdirSync(join(it.controller, "runs")).length;
  const log = execFileSync("du", ["-shc", it.records.log.folder, it.records.log.indexFolder]);
  console.log(
    `At most ${(largest / 2 ** 30).toFixed(2)} GiB of 20, with ${kept} runs kept at the end. The log:\n${log}`,
  );
  expect(largest).toBeLessThanOrEqual(retention.bytes);
});
