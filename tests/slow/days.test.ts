import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Calendar } from "../../dist/service/api/calendar.js";
import { ServiceClient } from "../../dist/service/api/client.js";
import { PublisherWatch } from "../../dist/service/publisher-watch.js";
import { freePort, write } from "../support/cli.ts";
import { cut, DAY, ledger, RULE, sha } from "../support/ledger.ts";

const calendar = new Calendar();

test.each([
  ["2027-03-27", "08"],
  ["2027-03-28", "07"],
  ["2027-10-30", "07"],
  ["2027-10-31", "08"],
])("09:00 in Stockholm on %s is %s:00 UTC", (day, hour) => {
  const slot = Date.parse(`${day}T${hour}:00:00Z`);
  expect([calendar.dayStartAt(slot), calendar.dayStartAt(slot + 22 * 3_600_000)]).toEqual([slot, slot]);
  expect(slot - calendar.dayStartAt(slot - 1)).toBe({ "2027-03-28": 23, "2027-10-31": 25 }[day] * 3_600_000 || DAY);
  expect(calendar.dayOf(slot - 60_000)).toBe(day);
  expect(calendar.dayOf(slot - 600_000)).not.toBe(day);
});

test.each([
  ["00:00", "Pacific/Kiritimati", "2027-01-02", "2027-01-01T10:00:00Z"],
  ["23:30", "America/Los_Angeles", "2027-01-02", "2027-01-03T07:30:00Z"],
  ["06:15", "Asia/Kathmandu", "2027-01-02", "2027-01-02T00:30:00Z"],
  // The clocks skip the first of these times, and repeat the second.
  ["02:30", "Europe/Stockholm", "2027-03-28", "2027-03-28T01:30:00Z"],
  ["02:30", "Europe/Stockholm", "2027-10-31", "2027-10-31T00:30:00Z"],
])("the day that begins at %s in %s on %s begins at %s", (time, zone, day, start) => {
  const [own, slot] = [new Calendar({ time, zone }), Date.parse(start)];
  expect([own.dayStartAt(slot), own.dayStartAt(slot + 22 * 3_600_000), own.dayOf(slot)]).toEqual([slot, slot, day]);
  expect(own.nameOfDay(own.previousDayStart(slot))).toBe(new Date(Date.parse(day) - DAY).toISOString().slice(0, 10));
});

describe("a day", () => {
  const first = calendar.dayStartAt(Date.now()) + DAY;
  /** Sets the clock to so many minutes past 09:00, on the nth day. */
  const at = (nth, minutes) => vi.setSystemTime(calendar.dayStartAt(first + nth * DAY + 7_200_000) + minutes * 60_000);
  let [it, hub] = [];
  const daily = () =>
    hub.checks.filter(({ name }) => name === "assay daily").map((each) => [each.head_sha[0], each.conclusion]);
  const notices = () => hub.notices.splice(0).map(({ text }) => text);

  beforeEach(async () => {
    it = await ledger();
    ({ hub } = it);
    at(0, -60);
    await it.publish();
    at(0, 5);
    await it.attempt("pass", { daily: true });
    await it.publish();
  });
  afterEach(() => {
    vi.useRealTimers();
    hub.close();
    expect(hub.refused).toEqual([]);
  });

  test("that passes is posted once, and is no news", async () => {
    at(0, 600);
    hub.requests.length = 0;
    await it.publish();
    expect([daily(), notices(), hub.requests]).toEqual([[["1", "success"]], [], []]);
  });

  test("has one notice when the controller is silent for long, one from the service of a silent publisher, and one of each return", async () => {
    const records = new ServiceClient(`http://127.0.0.1:${await freePort()}`, "t".repeat(32));
    const watch = new PublisherWatch({ webhook: `${hub.url}/webhook`, say: () => {} });
    const noticesAt = async (minutes, more) => {
      at(0, minutes);
      await it.publish(more);
      await watch.tellOfSilence();
      return notices().map((text) => text.slice(7, 38));
    };
    expect([await noticesAt(6, { records }), await noticesAt(15, { records })]).toEqual([[], []]);
    expect(await noticesAt(21, { records })).toEqual([
      "the controller has not answered",
      "No publisher has called since 2",
    ]);
    expect(await noticesAt(30, { records })).toEqual([]);
    watch.hear({ trouble: null });
    expect(await noticesAt(31)).toEqual(["the controller answers again.", "The publisher calls again."]);
  });

  test("that is missed is blocked on the head, which keeps its verdict, until the day is retried", async () => {
    it.history.length = 1;
    at(1, 59);
    await it.publish();
    expect(daily()).toHaveLength(1);
    at(1, 61);
    await it.publish();
    await it.publish();
    expect(daily()[1]).toEqual(["1", "action_required"]);
    expect(hub.on(sha(1)).map(({ conclusion }) => conclusion)).toEqual(["success"]);
    expect(notices()).toEqual([expect.stringContaining("run-missed")]);

    await it.attempt("pass", { daily: true });
    await it.publish();
    expect(daily().slice(1)).toEqual([["1", "success"]]);
    expect(notices()).toEqual([expect.stringContaining("has recovered")]);
  });

  test("that passed unseen without a run is posted with the next", async () => {
    at(2, 61);
    await it.attempt("pass", { daily: true });
    await it.publish();
    expect(daily().slice(1)).toEqual([
      ["3", "action_required"],
      ["1", "success"],
    ]);
  });

  test.each([
    ["a run that an operator queued", {}],
    ["an entry that someone else signed", { daily: true, signer: "stranger" }],
  ])("does not arrive by %s", async (_, how) => {
    at(1, 61);
    await it.attempt("pass", how);
    await it.publish();
    expect(daily()[1]).toEqual(["3", "action_required"]);
  });

  test("is blocked when the controller is dead, but not a day that had arrived", async () => {
    const records = new ServiceClient(`http://127.0.0.1:${await freePort()}`, "token");
    at(0, 90);
    expect((await it.publish({ records })).troubles[0].code).toBe("controller-unreachable");
    expect(daily()).toHaveLength(1);
    at(1, 61);
    await it.publish({ records });
    expect(hub.on(sha(3), "assay daily")).toMatchObject([
      { conclusion: "action_required", output: { summary: expect.stringContaining("controller-unreachable") } },
    ]);
  });

  test("whose run is blocked says so at once, and leaves the commit's verdict", async () => {
    at(1, 5);
    await it.attempt("pass", { daily: true, change: cut("verifier-deviated") });
    await it.publish();
    expect([daily()[1], hub.on(sha(1))[0].conclusion]).toEqual([["1", "action_required"], "success"]);
    expect(notices()).toEqual([expect.stringContaining("verifier-deviated")]);
  });

  test("that fails is told with the commits since the last pass, as text, even if the webhook is down at first", async () => {
    at(1, 5);
    await it.attempt("fail", { daily: true, commit: sha(3) });
    hub.mishaps.push({ operation: "webhook", status: 500 });
    expect((await it.publish()).troubles.map(({ code }) => code)).toEqual(["webhook-failed"]);
    await it.publish();
    await it.publish();
    const [notice, ...more] = notices();
    expect([notice.split("\n").slice(1), more]).toEqual([
      [
        `  failed: ${RULE}`,
        "2 commits since the last pass",
        "  3333333333 Change 3 &lt;!channel&gt;",
        "  2222222222 Change 2 &lt;!channel&gt;",
      ],
      [],
    ]);
  });

  test("that passed stays so after a later approval, which the publisher takes from the controller and keeps", async () => {
    mkdirSync(dirname(it.records.approvalFile));
    write(it.records.approvalFile, (await it.sign({ version: 2 })).envelope);
    await it.publish();
    expect([daily(), notices()]).toEqual([[["1", "success"]], []]);
    write(it.records.approvalFile, (await it.sign({})).envelope);
    const { troubles } = await it.publish({ runs: [await it.attempt("pass", { commit: sha(2) })] });
    expect(troubles[0].reason).toContain("not under approval 2");
  });

  test("brings one warning 14 days before the approval expires, and one a day of a low disk", async () => {
    const warnings = async (nth, more) => {
      at(nth, 5);
      await it.publish(more);
      await it.publish(more);
      return notices().filter((text) => !text.includes("run-missed"));
    };
    expect(await warnings(74)).toEqual([]);
    expect(await warnings(77)).toEqual([expect.stringContaining("approval 1 of example/server holds only until")]);
    const state = async () => ({ ...(await it.records.state()), disk: { free: 2 ** 30, low: true } });
    const records = Object.assign(Object.create(it.records), { state });
    expect(await warnings(78, { records })).toEqual([expect.stringContaining("only 1.0 GiB")]);
  });
});
