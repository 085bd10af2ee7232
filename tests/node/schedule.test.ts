import { expect, test } from "vitest";
import { Schedule } from "../../dist/controller/gateway/schedule.js";

async function plan(maxRuns, ...scenarios) {
  const events = [];
  const server = { up: true };
  const schedule = new Schedule(
    scenarios.map((each) => ({ runs: 1, alone: false, ...each })),
    maxRuns,
    {
      serverIsUp: () => server.up,
      begin: ({ id, retake }) => events.push(retake ? `${id} again` : id),
      restart: async () => events.push("restart"),
      finish: () => events.push("finish"),
      async renew(profile) {
        server.up = true;
        events.push(profile ?? "renew");
      },
    },
  );
  await schedule.advance();
  return { schedule, events, server };
}

test("a restart waits until each scenario has ended or waits too, and is shared", async () => {
  const { schedule, events } = await plan(10, { id: "a" }, { id: "b" }, { id: "c" });
  await schedule.arrive("a");
  await schedule.arrive("b");
  expect(events).toEqual(["a", "b", "c"]);
  for (const id of ["c", "a", "b"]) await schedule.end(id);
  expect(events).toEqual(["a", "b", "c", "restart", "finish"]);
});

test("scenarios keep within the server's runs, and one that needs the server has it alone", async () => {
  const { schedule, events } = await plan(
    3,
    { id: "a", runs: 2 },
    { id: "b", runs: 2 },
    { id: "c", alone: true },
    { id: "d" },
  );
  for (const [index, id] of ["a", "b", "c", "d"].entries()) {
    expect(events).toHaveLength(index + 1);
    await schedule.end(id);
  }
  expect(events).toEqual(["a", "b", "c", "d", "finish"]);
});

test("a scenario does not begin on a server that has died", async () => {
  const { schedule, events, server } = await plan(1, { id: "a" }, { id: "b" });
  server.up = false;
  await schedule.end("a");
  expect(events).toEqual(["a", "renew", "b"]);
});

test("each profile gets a fresh server", async () => {
  const { schedule, events } = await plan(10, { id: "a" }, { id: "b", profile: "small" });
  await schedule.end("a");
  expect(events).toEqual(["a", "small", "b"]);
});

test("one that was disturbed in company is played once more, alone and on a fresh server", async () => {
  const { schedule, events } = await plan(10, { id: "a" }, { id: "b" });
  for (const id of ["a", "b", "a", "b"]) await schedule.end(id, true);
  expect(events).toEqual(["a", "b", "renew", "a again", "renew", "b again", "finish"]);
});
