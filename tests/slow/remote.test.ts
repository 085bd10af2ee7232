import { once } from "node:events";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectWithKey } from "../../dist/platform/websocket.js";
import {
  assay,
  codes,
  expectBlocked,
  expectPass,
  failed,
  folder,
  judged,
  QUICK,
  start,
  write,
} from "../support/cli.ts";
import { summaryOf } from "../support/log.ts";
import { rogue, runHere } from "../support/runs.ts";

const only = ["LEGACY-EVENTS-001"];

test("prepare and verify work apart, and the ticket dies with the run", async () => {
  const prepare = start(["prepare", "--json", ...QUICK]);
  await prepare.says("Waiting for the verifier");
  await prepare.says("assay verify ticket.json");
  const path = join(prepare.cwd, "ticket.json");
  expect(statSync(path).mode & 0o777).toBe(0o600);
  const ticket = JSON.parse(readFileSync(path, "utf8"));

  const cwd = folder();
  const verify = (changes, ...more) => {
    write(
      join(cwd, "ticket.json"),
      `\ufeff${JSON.stringify({ ...ticket, ...changes }, null, 1).replaceAll("\n", "\r\n")}`,
    );
    return assay(["verify", "ticket.json", "--json", ...more], { cwd, env: { ASSAY_HOME: join(cwd, "home") } });
  };
  expectBlocked(await verify({ key: "wrong" }), "ticket-refused");
  expectBlocked(await verify({ binding: ticket.approval }), "proof-invalid");
  expect((await verify({ gateway: "http://gateway.invalid" })).stderr).toContain("plain HTTP is for loopback only");

  const [verified, prepared] = [await verify({}, "--out", "out"), await prepare.done];
  expectPass(verified);
  expectPass(prepared);
  expect((await judged(join(cwd, "out"))).json.seal).toBe(prepared.json.seal);
  expect(existsSync(path)).toBe(false);
  expectBlocked(await verify({}), "verifier-lost", /ECONNREFUSED/);
});

test("a ticket opens the gateway once", async () => {
  let second = Promise.resolve();
  const verifier = (ticket) =>
    rogue((action, send) => {
      if (action.step === 0) second = once(connectWithKey(ticket.gateway, ticket.key), "open").catch(String);
      second.then(() => send(action));
    })(ticket);
  expect((await runHere({ only, verifier })).verdict.result).toBe("pass");
  expect(await second).toContain("401");
});

test("a verifier that sees a failure and disconnects leaves that failure in the attempt log", async () => {
  const verifier = rogue((action, send, socket) => (action.kind === "end" ? socket.terminate() : send(action)));
  const { verdict } = await runHere({ only, faults: ["legacy-drops-event"], verifier });
  const attempt = await summaryOf(verdict.run);
  expect(attempt).toMatchObject({ result: "fail", failed: ["LEGACY-EVENTS-001/resends-history"] });
});

test("nor does the loss of the caller's evidence folder", async () => {
  const out = join(folder(), "out");
  const verifier = rogue((action, send) => {
    if (action.kind === "end") rmSync(out, { recursive: true });
    send(action);
  });
  const { verdict } = await runHere({ only, faults: ["legacy-drops-event"], verifier, out });
  const attempt = await summaryOf(verdict.run);
  expect(attempt).toMatchObject({ blocked: ["evidence-lost"], failed: ["LEGACY-EVENTS-001/resends-history"] });
});

test("one that spoils the run after a failure does not erase it either", async () => {
  const verifier = rogue((action, send) => send(action.kind === "end" ? { ...action, step: 999 } : action));
  const { verdict } = await runHere({ only, faults: ["legacy-drops-event"], verifier });
  const attempt = await summaryOf(verdict.run);
  expect(attempt).toMatchObject({
    result: "blocked",
    blocked: ["verifier-deviated"],
    failed: ["LEGACY-EVENTS-001/resends-history"],
  });
});

test("nor does a release that swells once the key is filled in", async () => {
  const cue = "{{session-key}}".repeat(13);
  const verifier = rogue((action, send) => send(action.kind === "end" ? { ...action, kind: "release", cue } : action));
  const { verdict } = await runHere({ only, faults: ["legacy-drops-event"], verifier });
  const attempt = await summaryOf(verdict.run);
  expect(attempt).toMatchObject({ result: "blocked", failed: ["LEGACY-EVENTS-001/resends-history"] });
});

test("a verifier that holds back a restart gives a late write no time to reach the disk", async () => {
  const verifier = rogue((action, send) => setTimeout(send, action.kind === "restart" ? 1000 : 0, action));
  const { verdict } = await runHere({ only: ["STORE-KILL-001"], faults: ["title-saved-late"], verifier });
  expect([verdict.result, failed(verdict)]).toEqual(["fail", ["STORE-KILL-001/settings-survive"]]);
});

const opening = (meddle) =>
  rogue((action, send, socket) => (action.kind === "open" ? meddle(action, send, socket) : send(action)));

test.for([
  ["walks away", opening((_action, _send, socket) => socket.close()), "verifier-lost"],
  [
    "gives up early",
    opening(({ scenario, step }, send) => send({ kind: "end", scenario, step, label: "end" })),
    "verifier-deviated",
  ],
  ["makes a good server fail", opening((action, send) => send({ ...action, headers: {} })), "verifier-deviated"],
  [
    "sends a path that names a host",
    opening((action, send) => send({ ...action, path: "@elsewhere.invalid/" })),
    "verifier-deviated",
  ],
  [
    "sends a header of the connection's own",
    opening((action, send) => send({ ...action, headers: { Trailer: "x" } })),
    "verifier-deviated",
  ],
  ["dawdles", opening((action, send) => setTimeout(send, 3500, action)), "verifier-slow"],
])("a verifier that %s blocks the run, and the candidate is not blamed", async ([, verifier, code]) => {
  const { verdict } = await runHere({ only, verifier, settings: { deadlines: { lag: 3, wait: 6 } } });
  expect([verdict.result, codes(verdict), failed(verdict)]).toEqual(["blocked", [code], []]);
});
