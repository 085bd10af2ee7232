/** `assay diff --behaviour`, `assay noise` and one failure's report, as a user runs them. */
import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { assay, folder, write } from "../support/cli.ts";
import { commandFor } from "../support/patched.ts";
import { runHere, smallBundle } from "../support/runs.ts";

const ONLY = { bundle: smallBundle(["LEGACY-EVENTS-001"]), only: [] };
/** Its replies have a header that differs in each run, and one that a variable sets. */
const server = commandFor(`onPost((_request, response) => {
  response.setHeader("x-worker", "w" + process.pid + Math.random());
  response.setHeader("x-edition", process.env.EDITION);
})`);
const edition = async (name) => (await runHere({ ...ONLY, command: `EDITION='${name}' ${server}` })).out;
const HOSTILE = "new ``` </b>";
const [old, oldAgain, changed, { out: broken }] = await Promise.all([
  edition("old"),
  edition("old"),
  edition(HOSTILE),
  runHere({ ...ONLY, faults: ["create-fails"] }),
]);
const diff = (...args) => assay(["diff", ...args]);

test("a change that breaks no rule is one line, once a second run has shown what is noise", async () => {
  const plain = await diff(old, changed, "--json");
  expect([plain.status, plain.json.behaviour]).toEqual([0, undefined]);
  const noisy = await diff(old, changed, "--behaviour", "--json");
  expect(noisy.json.behaviour.map(({ path }) => path)).toContain("headers.x-worker");

  const { status, json } = await diff(old, changed, "--noise", oldAgain, "--json");
  expect(status).toBe(1);
  expect(json.behaviour).toMatchObject([{ path: "headers.x-edition", a: '"old"', b: JSON.stringify(HOSTILE) }]);
  expect(json.behaviour[0].steps).toBeGreaterThan(1);
});

test("noise is kept in a file, which reads the same as an editor saves it, and which overwrites nothing else", async () => {
  const out = join(folder(), "noise.json");
  expect((await assay(["noise", old, oldAgain, "--out", out])).status).toBe(0);
  write(out, `\ufeff${readFileSync(out, "utf8").replaceAll("\n", "\r\n")}`);
  const { status, stdout } = await diff(oldAgain, old, "--noise", out);
  expect([status, stdout]).toEqual([0, expect.stringContaining("No behaviour that both runs observed has changed.")]);

  write(out, '{"mine": 1}');
  const refused = await assay(["noise", old, oldAgain, "--out", out]);
  expect([refused.status, readFileSync(out, "utf8")]).toEqual([64, '{"mine": 1}']);
});

test("no noise is learned from two candidates, and a blocked run is not compared", async () => {
  const mixed = await assay(["noise", old, changed]);
  expect([mixed.status, mixed.stderr]).toEqual([64, expect.stringContaining("another candidate")]);
  const damaged = join(folder(), "damaged");
  cpSync(changed, damaged, { recursive: true });
  appendFileSync(join(damaged, "record.jsonl"), "{\n");
  const { status, json } = await diff(old, damaged, "--behaviour", "--json");
  expect([status, json.behaviour]).toEqual([2, []]);
});

test("a bug report has what happened and the numbered steps, and a rule that holds has none", async () => {
  const { status, cwd } = await assay(["report", broken, "--rule", "LEGACY-EVENTS-001/no-server-error"]);
  const report = readFileSync(join(cwd, "bug.md"), "utf8");
  expect(status).toBe(0);
  expect(report).toMatch(/^# The server .*5xx/m);
  expect(report).toMatch(/^ {4}→ 1\. POST \/api\/conversations .*"the scripted model".* → 500/m);
  const holds = await assay(["report", old, "--rule", "LEGACY-EVENTS-001/no-server-error", "--out", "repro.py"]);
  expect([holds.status, holds.stderr]).toEqual([64, expect.stringContaining("holds in this run")]);
});

test("a bug report shows the exception behind a 500, however much the server logs after it", async () => {
  const command = commandFor(`onPost((_request, response) => {
    fs.writeSync(1, "KeyError: 'workspace'\\n" + "a later line\\n".repeat(100));
    return response.writeHead(500).end();
  })`);
  const { out } = await runHere({ ...ONLY, command });
  const { cwd } = await assay(["report", out, "--rule", "LEGACY-EVENTS-001/no-server-error"]);
  expect(readFileSync(join(cwd, "bug.md"), "utf8")).toMatch(/^ {4}KeyError: 'workspace'\n\n## /m);
});
