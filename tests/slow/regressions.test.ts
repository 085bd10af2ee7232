/** A proposed rule that a change breaks, on the gate's check and in the day's notice. */
import { afterEach, expect, test, vi } from "vitest";
import { Calendar } from "../../dist/service/api/calendar.js";
import { cut, DAY, ledger, PROPOSED_ONLY, RULE, sha } from "../support/ledger.ts";

const calendar = new Calendar();

const [HEAD, BASE] = [sha("a"), sha(3)];
let [it] = [];
afterEach(() => {
  vi.useRealTimers();
  it.hub.close();
  expect(it.hub.refused).toEqual([]);
});

/** A change of behaviour that breaks no rule. */
function addHeader({ entries }) {
  const { headers } = entries.find(({ kind }) => kind === "reply");
  headers.text = JSON.stringify({ ...JSON.parse(headers.text), "x-new": "```" });
}

async function gated(terms) {
  const pulls = [{ number: 1, head: HEAD, base: "main", state: "open", login: "ada", association: "MEMBER" }];
  it = await ledger({ pulls, refs: () => [], behind: () => 0 }, { ...PROPOSED_ONLY, ...terms });
  const state = it.records.state.bind(it.records);
  const gate = {
    branch: "main",
    location: "/srv/r",
    url: "https://assay.test",
    held: [],
    trouble: null,
    successors: [],
  };
  it.records.state = async () => ({ ...(await state()), gate });
}
const change = (result) =>
  it.attempt(result, {
    commit: sha("b"),
    merge: { head: HEAD, base: BASE },
    git: { ref: HEAD, base: BASE },
    change: addHeader,
  });
const base = (result, more) => it.attempt(result, { commit: BASE, git: { ref: BASE }, ...more });
async function check() {
  expect((await it.publish({ gate: true })).troubles).toEqual([]);
  const { conclusion = "pending", output } = it.hub.on(HEAD, "assay gate").at(-1);
  return { conclusion: conclusion ?? "pending", ...output };
}

test("by default the check is green at once, and then names the rule and the behaviour that changed", async () => {
  await gated();
  await change("fail");
  expect((await check()).conclusion).toBe("success");
  await base("pass");
  const { conclusion, summary } = await check();
  expect(conclusion).toBe("success");
  expect(summary).toMatch(
    new RegExp(`newly fail, against the base\\s+\`+text\\nwhat happened .+\\nseverity .+\\nrule +${RULE}`),
  );
  expect(summary).toMatch(
    /Changes of behaviour against the base\s+```text\n- POST \/api\/conversations: has a new field headers\.x-new/,
  );
});

test("with no regressions it waits for the base, is red, stays red after a retry, and is green after a waiver", async () => {
  await gated({ noRegressions: true });
  const run = await change("fail");
  expect(await check()).toMatchObject({ conclusion: "pending", title: "Waiting for the base's run" });
  await base("pass");
  expect(await check()).toMatchObject({ conclusion: "failure", title: expect.stringMatching(/^Regression/) });
  expect(it.hub.on(sha("b")).map(({ conclusion }) => conclusion)).not.toContain("failure");
  await change("pass");
  expect((await check()).conclusion).toBe("failure");
  await it.waive(run);
  expect((await check()).conclusion).toBe("success");
});

test("a rule that the base breaks too is no regression, and one that the change mends is named", async () => {
  await gated({ noRegressions: true });
  await base("fail");
  const run = await change("fail");
  expect((await check()).conclusion).toBe("success");
  await it.waive(run);
  await change("pass");
  expect((await check()).summary).toMatch(new RegExp(`newly mended\\s+\`+text\\n- ${RULE}`));
});

test("a base that never gets a verdict blocks the check", async () => {
  await gated({ noRegressions: true });
  await change("fail");
  for (let tries = 0; tries < 3; tries += 1) await base("pass", { change: cut("disk-low") });
  expect(await check()).toMatchObject({ conclusion: "action_required", title: "Blocked: the base has no verdict" });
});

test("a day that passes is news if a rule has broken or mended since the day before", async () => {
  it = await ledger(undefined, PROPOSED_ONLY);
  const first = calendar.dayStartAt(Date.now()) + DAY;
  const noticesOn = async (nth, result) => {
    vi.setSystemTime(calendar.dayStartAt(first + nth * DAY + 7_200_000) + 300_000);
    await it.attempt(result, {
      daily: true,
      commit: sha(result === "pass" ? 1 : 2),
      change: nth > 0 ? addHeader : undefined,
    });
    await it.publish();
    return it.hub.notices.splice(0).map(({ text }) => text);
  };
  expect(await noticesOn(0, "pass")).toEqual([]);
  const [broke] = await noticesOn(1, "fail");
  expect(broke).toMatch(new RegExp(`^assay, \\S+ \\S+ passes at .*\\nSince \\S+\\n(.*\\n)*  newly fails: ${RULE} \\(`));
  expect(broke).toMatch(/ {2}changed: POST .* headers\.x-new/);
  expect(await noticesOn(2, "fail")).toEqual([]);
  expect(await noticesOn(3, "pass")).toEqual([expect.stringContaining(`newly mended: ${RULE}`)]);
});
