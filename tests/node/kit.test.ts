import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { validate } from "../../dist/contracts/kit/host.js";
import { broken, equal, HOLDS, schema } from "../../dist/contracts/kit/index.js";
import { Observed } from "../../dist/contracts/kit/observed.js";
import { pack } from "../../dist/owner/pack.js";
import { referenceOf } from "../../dist/tools/contract/folder.js";
import { assay, CHECKOUT } from "../support/cli.ts";
import { runHere } from "../support/runs.ts";
import { starterWith } from "../support/starter.ts";

const source = readFileSync(join(CHECKOUT, "contracts/starter/index.ts"), "utf8");
const lineOf = (text) => source.slice(0, source.indexOf(text)).split("\n").length;

const edited = (from, to) => starterWith([from, to]);

test.for([
  ['stage.nonce("text")', "Date.now()", "Date.now differs"],
  ['stage.nonce("text")', "new Date()", "Date differs"],
  ['stage.nonce("text")', "Math.random()", "Math.random differs"],
  ["await feed.close();", "await new Promise((go) => setTimeout(go, 9));", "setTimeout differs"],
  ['"NOTES-001"', '"Notes-1"', "Notes-1 id: not a scenario id"],
  ['"survives-restart"', '"Survives"', "NOTES-001/Survives id: not a rule id"],
  ['stage.nonce("text")', "globalThis.Date.now()", "Date.now differs"],
  ['"{{data}}"', '"{{dta}}"', "{{dta}} is no placeholder"],
  ["= scenario({", "= scenaro({", "its code does not load"],
  ["[notes] }", "[notes, notes] }", "NOTES-001 is defined twice", '"NOTES-001"'],
  [
    'record.body("list"',
    'record.body("lsit"',
    `no step is labelled "lsit". The contract's labels, nearest first: "list"`,
  ],
  ['["forgets-notes"]', "[]", "NOTES-001/survives-restart has no wrong case", '"survives-restart"'],
  ['wrongCases: ["forgets-notes"],', "", "NOTES-001/survives-restart has no wrong case", '"survives-restart"'],
  ['["announces-nothing"]', "[]", "NOTES-001/completes has no wrong case", '"NOTES-001"'],
])("%s written as %s is refused with its place", async ([from, to, message, at = from]) => {
  const root = edited(from, to);
  await expect(pack(root)).rejects.toThrow(`${root}/index.ts:${lineOf(at)}: ${message}`);
});

test.for([
  ['await stage.json("list"', 'stage.json("list"', "await each"],
  ["await stage.restart()", "stage.restart()", "during a restart"],
  ['path: "/feed"', 'path: "feed"', 'the step "feed" is malformed'],
  ["200, Notes", '"200", Notes', "must be a number"],
  ["check(record)", "async check(record)", "must not be async"],
  ['record.body("list", Notes),', 'record.body("list", Notes).value,', "with its place"],
])("%s written as %s blocks the run as the contract's fault", async ([from, to, reason]) => {
  const root = edited(from, to);
  const candidate = { kind: "reference", folder: await referenceOf(root), faults: [] };
  const { verdict } = await runHere({ bundle: await pack(root), only: [], candidate });
  expect([verdict.result, verdict.blockers[0]]).toMatchObject([
    "blocked",
    { code: "contract-error", reason: expect.stringContaining(reason) },
  ]);
});

test("a computed label that no step has is named by `qualify`, with the labels that the scenario made", async () => {
  const root = edited('record.body("list"', 'record.body(["ls", "it"].join("")');
  const { status, stdout, stderr } = await assay(["qualify", "--contract", root]);
  const hint = 'no step labelled "lsit". Its labels, nearest first: "list", ';
  expect([status, stdout + stderr]).toEqual([1, expect.stringContaining(hint)]);
});

test("equal ignores the order of members, and of nothing else", () => {
  const same = (value, other) => equal("it", { value, at: 0 }, other).result;
  expect([same({ a: 1, b: [1, 2] }, { b: [1, 2], a: 1 }), same([1, 2], [2, 1])]).toEqual(["pass", "fail"]);
  expect(() => same(new Set([1]), new Set([2]))).toThrow("JSON values");
});

test("eachFrame stops at the first wrong frame, and has nothing to say of a socket that is open or silent", () => {
  const check = (texts, last = "close") => {
    const frames = texts.map((text, seq) => ({ kind: "frame", label: "feed", data: { text }, seq }));
    const record = new Observed({ entries: [...frames, { kind: last, label: "feed" }], validate });
    return record.eachFrame("feed", schema("number", { type: "number" }), ({ value, at }, index) =>
      value === index ? HOLDS : broken(`${index}`, `${value}`, at),
    );
  };
  expect([check(["0", "1"]), check(["0", "2", "3"])]).toEqual([HOLDS, broken("1", "2", 1)]);
  expect(() => check(["0", "true"])).toThrow("fail");
  expect(() => check([])).toThrow("blocked");
  expect(() => check(["0"], "send")).toThrow("blocked");
});

test("a given date, and a clock in a string, are no mistake; and the bytes do not depend on the folder", async () => {
  const harmless = () => edited('stage.nonce("text")', '[new Date(0), Date.parse("2020"), "Date.now()"]');
  expect((await pack(harmless())).equals(await pack(harmless()))).toBe(true);
});

test.for([
  [["--release", "1.0"], 2, "does not say how to install"],
  [["--fault", "live-reordered"], 64, "forgets-notes"],
  [["--image", "example.test/notes:1"], 64, "A tag alone"],
])("with another contract, %s is refused", async ([flags, status, text]) => {
  const done = await assay(["run", "--contract", join(CHECKOUT, "contracts/starter"), ...flags]);
  expect([done.status, done.stdout + done.stderr]).toEqual([status, expect.stringContaining(text)]);
});
