import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { packArchive } from "../../dist/evidence-schema/archive.js";
import { readFolder } from "../../dist/evidence-schema/evidence.js";
import { publicPem } from "../../dist/evidence-schema/keys.js";
import { search } from "../../dist/tools/bisect/search.js";
import { ASSAY, assay, failed, folder, launch, write } from "../support/cli.ts";
import { assemble, KEYS, partsOf } from "../support/forge.ts";
import { runHere } from "../support/runs.ts";

const RULE = "WS-REPLAY-001/live-order";
let [cwd, red] = [];
const here = (...args) => assay(args, { cwd });
async function report(evidence, name) {
  expect((await here("report", evidence, "--out", name)).status).toBe(0);
  return readFileSync(join(cwd, name), "utf8");
}

beforeAll(async () => {
  cwd = folder();
  write(join(cwd, "my settings.yaml"), "deadlines: {wait: 20s}");
  const flags = ["--fault", "live-reordered", "--require", RULE, "--config", "my settings.yaml"];
  [red] = await Promise.all([
    here("run", ...flags, "--only", "WS-REPLAY-001", "--only", "LEGACY-EVENTS-001", "--out", "red", "--json"),
    runHere({ only: ["WS-REPLAY-001"], out: join(cwd, "green") }),
  ]);
});

test("a failure names its log and storage, and the evidence alone gives the command that repeats it", async () => {
  expect(red.json).toMatchObject({ log: "red/server.log", storage: expect.stringContaining(red.json.run) });
  expect(red.json.rerun).toEqual({ "WS-REPLAY-001": expect.stringContaining("--config 'my settings.yaml'") });
  const [, command] = /Rerun: (.+)/.exec((await here("judge", "red", "--trust", "red/owner.pub.pem")).stdout);
  const shell = `assay() { '${process.execPath}' '${ASSAY}' "$@"; }; ${command} --json`;
  const { status, json } = await launch(["sh", "-c", shell], { cwd }).done;
  expect([status, failed(json), json.scenarios.length]).toEqual([1, [RULE], 1]);
  expect([json.candidate, json.configuration]).toEqual([red.json.candidate, red.json.configuration]);
});

test("JUnit and Markdown give a failure as one, and a blocked run as an error", async () => {
  cpSync(join(cwd, "red"), join(cwd, "spoilt"), { recursive: true });
  appendFileSync(join(cwd, "spoilt/server.log"), "more");
  const [xml, spoilt, summary] = await Promise.all([
    report("red", "a.xml"),
    report("spoilt", "b.xml"),
    report("spoilt", "b.md"),
  ]);
  expect(xml).toMatch(/<testsuites name="assay" tests="23" failures="1" errors="0" time="(?!0\.000)[\d.]+">/);
  expect(xml).toContain(`name="${RULE}" time="0.000"><failure message="expected seq`);
  expect(xml).toMatch(/name="result, self-approved, \d+ scenarios left out" time="0.000"><system-out>fail/);
  expect(spoilt).toMatch(/failures="0" errors="2" time=[\s\S]*name="blocked: digest-mismatch" time="0.000"><error /);
  expect(summary).toMatch(/^## assay: Error: blocked[\s\S]*digest-mismatch/);
});

test("a report takes no key from evidence that claims an owner's approval, and writes over no other file", async () => {
  const forged = await assemble(partsOf(readFolder(join(cwd, "green"))));
  write(join(cwd, "forged.tar.gz"), await packArchive(forged.set("owner.pub.pem", Buffer.from(publicPem(KEYS.owner)))));
  const [untrusted, clash] = await Promise.all([
    here("report", "forged.tar.gz"),
    here("report", "red", "--out", "my settings.yaml"),
  ]);
  expect([untrusted.status, untrusted.stderr]).toEqual([64, expect.stringContaining("--trust")]);
  expect([clash.status, readFileSync(join(cwd, "my settings.yaml"), "utf8")]).toEqual([64, "deadlines: {wait: 20s}"]);
});

test("with --trust, a report takes no other key", async () => {
  const { stdout } = await here("report", "green", "--trust", "red/owner.pub.pem", "--out", "c.xml");
  expect(stdout).toContain("The verdict is blocked");
});

test("diff names the rule that changed, and what the runs were given", async () => {
  const [{ status, json }, same] = await Promise.all([
    here("diff", "green", "red", "--json"),
    here("diff", "red", "red"),
  ]);
  expect([status, same.status]).toEqual([1, 0]);
  expect(json.rules.filter(({ a, b }) => a && b)).toMatchObject([
    { id: RULE, a: { result: "pass" }, b: { result: "fail" } },
  ]);
  expect(json.inputs).toEqual(
    expect.arrayContaining([
      { what: "candidate.revision", a: "server", b: "with live-reordered" },
      { what: "settings.deadlines.wait", a: 30, b: 20 },
    ]),
  );
});

describe("bisect", () => {
  test("finds the first change that can be seen, in few tries, whatever is blocked", async () => {
    const lines = fc.array(
      fc.nat(3).map((n) => n === 0),
      { minLength: 2, maxLength: 60, size: "max" },
    );
    const property = fc.asyncProperty(lines, fc.nat(60), fc.boolean(), async (blocked, change, mended) => {
      const results = blocked.map((is, at) => (is ? "blocked" : at < change === mended ? "fail" : "pass"));
      const tried = [];
      const found = await search(Object.keys(results), async (at) => tried.push(at) && results[at]);
      const last = results.findLastIndex((result, at) => result !== "blocked" && at < change);
      const first = results.findIndex((result, at) => result !== "blocked" && at >= change);
      expect(found.first).toBe(last < 0 || first < 0 ? null : String(first));
      if (found.first) expect(found.skipped).toEqual(Object.keys(results).slice(last + 1, first));
      else expect(found.skipped.length > 0).toBe(blocked[0] || blocked.at(-1));
      expect(new Set(tried).size).toBe(tried.length);
      expect(tried.filter((at) => !blocked[at]).length).toBeLessThanOrEqual(8);
    });
    await fc.assert(property, { seed: 8, numRuns: 300 });
  });
});
