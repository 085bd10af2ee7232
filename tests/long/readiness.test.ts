import { createPublicKey } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { judge } from "../../dist/judge/judge.js";
import { ControllerReader, snapshotOf } from "../../dist/publisher/reader.js";
import { readiness } from "../../dist/publisher/readiness.js";
import { Rejudger } from "../../dist/publisher/rejudge.js";
import { Calendar } from "../../dist/service/api/calendar.js";
import { assay, folder, write } from "../support/cli.ts";
import { KEYS } from "../support/forge.ts";
import { APP_ID, checkRuleset } from "../support/github.ts";
import { cut, DAY, ledger, RULE, sha } from "../support/ledger.ts";

const calendar = new Calendar();

const judgeHere = (evidence, { owners, bundle }) => judge(evidence, { owners, bundle: () => bundle });

const now = Date.now();
let [it, proposing] = [];
beforeEach(async () => {
  it = await ledger();
  proposing = { rules: { ...it.approval.predicate.rules, [RULE]: "proposed" } };
});
afterEach(() => {
  vi.useRealTimers();
  it.hub.close();
});

/** A daily run, so many days before the last one that is due. */
async function daily(ago, result, { minutes = 1, ...more } = {}) {
  vi.setSystemTime(
    calendar.dayStartAt(calendar.dayStartAt(now - 3_600_000) - ago * DAY + 7_200_000) + minutes * 60_000,
  );
  const run = await it.attempt(result, { daily: true, ...more });
  vi.useRealTimers();
  return run;
}

async function report(length, current = it.approval) {
  const owners = [createPublicKey(KEYS.owner)];
  const reading = await new ControllerReader(it.records, owners, folder(), async () => current).read(null);
  const history = snapshotOf(reading, reading.log.select({ daily: { days: length, now } }), it.records, []);
  const rejudger = new Rejudger(
    it.records,
    owners,
    () => undefined,
    judgeHere,
    () => current.predicate.keys.controller,
  );
  const period = { length, graceSeconds: 3600, now, firstRunAt: reading.log.firstDailyRunAt };
  return readiness(history, { rejudger, calendar }, period);
}
const results = ({ ready, days }) => [ready, ...days.map(({ result }) => result)];

test("after 14 steady days, and no sooner, it prints the rule pinned to the App and the rules to promote", {
  timeout: 180_000,
}, async () => {
  mkdirSync(dirname(it.records.approvalFile));
  write(it.records.approvalFile, (await it.sign({ version: 2, ...proposing })).envelope);
  const command = (...more) =>
    assay(["readiness", "--trust", "owner.pub.pem", "--app-id", String(APP_ID), ...more], {
      cwd: it.cwd,
      env: { ASSAY_HOME: it.controller },
    });
  const untilThen = async () => (await command("--days", "15")).stdout;
  expect(await untilThen()).toContain("Not ready yet: 0 of the 15 days");
  for (let ago = 13; ago >= 0; ago -= 1) await daily(ago, "pass");
  const early = await command("--days", "15", "--json");
  expect([early.status, early.json]).toMatchObject([1, { ready: false, rule: null, promotable: [] }]);
  expect(await untilThen()).not.toContain("missed");
  const onEnterprise = await command("--github-api", "https://git.example.org/api/v3", "--merge-queue");
  checkRuleset(
    JSON.parse(/printf %s '(.+merge_queue.+)' \| gh api --hostname git\.example\.org /.exec(onEnterprise.stdout)[1]),
  );

  const { status, stdout } = await command();
  const rule = JSON.parse(/printf %s '(.+)' \| gh api repos\/example\/server\/rulesets/.exec(stdout)[1]);
  checkRuleset(rule);
  expect(rule.rules[0].parameters).toEqual({
    required_status_checks: [{ context: "assay gate", integration_id: APP_ID }],
    strict_required_status_checks_policy: true,
  });
  expect([status, stdout]).toEqual([0, expect.stringContaining(`--require ${RULE}`)]);
});

test("a steady failure is no bar, but a rule that failed is not promoted", async () => {
  await daily(1, "fail", { commit: sha(2) });
  await daily(0, "pass");
  const found = await report(2, await it.sign({ version: 2, ...proposing }));
  expect([results(found), found.promotable]).toEqual([[true, "fail", "pass"], []]);
});

test("a day that was late, blocked before its retry, or logged by a stranger is a bar", async () => {
  await daily(2, "pass", { minutes: 90 });
  await daily(1, "pass", { change: cut("verifier-lost") });
  await daily(1, "pass", { minutes: 5 });
  await daily(0, "pass", { signer: "stranger" });
  expect(results(await report(3))).toEqual([false, "late", "blocked", "missed"]);
});

test("so is a source that passes and then fails, until the owner waives that", async () => {
  await daily(1, "pass");
  const run = await daily(0, "fail");
  expect(results(await report(2))).toEqual([false, "flaky", "flaky"]);
  await it.waive(run);
  expect((await report(2)).ready).toBe(true);
});
