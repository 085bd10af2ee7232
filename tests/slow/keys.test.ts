/** No bundle's code runs beside a key, and the loss of the judge's process or the signer's hides nothing. */
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  approve,
  assay,
  codes,
  descendants,
  expectBlocked,
  expectPass,
  failed,
  folder,
  QUICK,
  start,
  write,
} from "../support/cli.ts";
import { ledger } from "../support/ledger.ts";
import { observed } from "../support/observed.ts";
import { runHere, smallBundle } from "../support/runs.ts";

const only = ["LEGACY-EVENTS-001"];
const RULE = "LEGACY-EVENTS-001/resends-history";

function bundleThat(firstDoes) {
  const bundle = JSON.parse(smallBundle(only));
  return write(join(folder(), "bundle.json"), JSON.stringify({ ...bundle, code: `${firstDoes}\n${bundle.code}` }));
}

test("a bundle runs only in the verifier's, the judge's and the follower's process, and can neither read, write nor start anything there", async () => {
  const file = JSON.stringify(write(join(folder(), "controller.pem"), "a key"));
  const bundle = bundleThat(`
    if (!/(judge|verifier|follower)[.]mjs$/.test(process.argv[1])) throw new Error("it runs in " + process.argv[1]);
    for (const attempt of [
      () => process.getBuiltinModule("fs").readFileSync(${file}),
      () => process.getBuiltinModule("fs").writeFileSync(${file}, ""),
      () => process.getBuiltinModule("child_process").spawnSync("/bin/true"),
    ]) process.getBuiltinModule("assert").throws(attempt, { code: "ERR_ACCESS_DENIED" });`);
  const run = await assay(["run", "--bundle", bundle, "--out", "out", "--json"]);
  expectPass(run);
  expect(run.stderr).not.toContain("The follower ended");
  expectPass(await assay(["judge", "out", "--trust", "out/owner.pub.pem", "--json"], { cwd: run.cwd }));
});

test("the publisher, which holds the App's key, runs no bundle", async () => {
  const it = await ledger();
  onTestFinished(() => it.hub.close());
  const evidence = join(it.controller, "runs", await it.attempt("fail"), "evidence.tar.gz");
  const { status, seen } = await observed(["publish", evidence, "--trust", "owner.pub.pem", ...it.hub.flags], {
    cwd: it.cwd,
    env: { ASSAY_HOME: it.controller },
  });
  expect([status, it.hub.checks.length]).toEqual([1, 1]);
  expect(seen).not.toContain("bundle");
});

test("a wrong key is refused before a run starts, by a controller that opens only its own", async () => {
  const cwd = folder();
  const env = { ASSAY_HOME: folder() };
  const flags = await approve(cwd, "--repository", "acme/server");
  const doctor = await observed(["doctor", ...flags, "--json"], { cwd });
  expect(doctor.json.checks.find(({ name }) => name === "keys").detail).toMatch(/owner's private key/);
  execFileSync("mv", ["keys/owner.pem", "."], { cwd });
  const mended = await observed(["doctor", ...flags, "--json"], { cwd });
  expect(mended.json.checks.find(({ name }) => name === "keys").result).toBe("ok");
  expect(mended.seen).toEqual(["controller.pem"]);

  for (const role of ["judge", "provider"]) {
    copyFileSync(join(cwd, "owner.pem"), join(cwd, `keys/${role}.pem`));
    const run = await observed(["run", ...flags, ...QUICK, "--json"], { cwd, env });
    expectBlocked(run, "not-approved", new RegExp(`${role}'s key`));
    expect(run.seen).toEqual(["controller.pem"]);
  }
  write(join(cwd, "keys/provider.pem"), "no key");
  expectBlocked(await assay(["run", ...flags, ...QUICK, "--json"], { cwd, env }), "key-unusable", /provider\.pem/);
  expect(readdirSync(env.ASSAY_HOME)).toEqual([]);
});

test("the controller opens no debugger when it is signalled to", async () => {
  const run = start(["run", ...QUICK, "--json"], { env: { NODE_OPTIONS: "--inspect-port=0" } });
  await run.says("Starting the server");
  run.child.kill("SIGUSR1");
  const ended = await run.done;
  expectPass(ended);
  expect(ended.stderr).not.toContain("Debugger");
});

async function runWithout(role, faults) {
  const commandOf = (pid) =>
    execFileSync("ps", ["-A", "-o", "pid=,args="], { encoding: "utf8" })
      .split("\n")
      .find((line) => Number.parseInt(line, 10) === pid) ?? "";
  let killed = 0;
  const say = (text) => {
    if (text !== "Cleaning up") return;
    for (const pid of descendants(process.pid).filter((each) => commandOf(each).endsWith(`/${role}.mjs`))) {
      process.kill(pid, "SIGKILL");
      killed += 1;
    }
  };
  const { verdict } = await runHere({ only, faults, say });
  expect(killed).toBe(1);
  return [verdict.result, codes(verdict), failed(verdict)];
}

test.for([
  ["judge", ["legacy-reordered"], ["fail", [], [RULE]]],
  ["signer", ["legacy-reordered"], ["fail", [], [RULE]]],
  ["signer", [], ["blocked", ["judge-lost"], []]],
])("the %s is killed in a run with the faults %j", async ([role, faults, outcome]) => {
  expect(await runWithout(role, faults)).toEqual(outcome);
});

test("a judge that ends with 0 and no verdict each time blocks the run, and leaves it to be recovered", async () => {
  const env = { ASSAY_HOME: folder() };
  const bundle = bundleThat('if (process.argv[1].endsWith("judge.mjs")) process.exit(0);');
  expectBlocked(await assay(["run", "--bundle", bundle, "--json"], { env }), "judge-lost");
  expect(readdirSync(join(env.ASSAY_HOME, "leases"))).toHaveLength(1);
});
