/** What the author of a contract is told about a mistake. */
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BLAME } from "../../dist/judge/blame.js";
import { pack, packWithSource } from "../../dist/owner/pack.js";
import { referenceOf } from "../../dist/tools/contract/folder.js";
import { assay, codes, expectBlocked, expectPass, folder, write, writeQualification } from "../support/cli.ts";
import { rogue, runHere } from "../support/runs.ts";
import { placeOf, starterWith } from "../support/starter.ts";

const NONCE = 'stage.nonce("text")';
const runOf = (root) => assay(["run", "--contract", root, "--json"]);

describe("a clock or randomness that packing does not see", () => {
  test.for([
    ["String(process.hrtime.bigint())", "process.hrtime"],
    ["String(process.pid)", "process.pid"],
    ["String((({ random }) => random())(Math))", "Math.random"],
    ["((all) => all.crypto.randomUUID())(globalThis)", "globalThis.crypto"],
    ['new Intl.DateTimeFormat("en", { second: "numeric", fractionalSecondDigits: 3 }).format()', "Intl.DateTimeFormat"],
  ])("%s is named as the contract's mistake, with its line", async ([code, name]) => {
    const root = starterWith([NONCE, code]);
    const done = await runOf(root);
    expectBlocked(done, "contract-unrepeatable");
    expect(done.json.blockers[0].reason).toContain(`The contract uses ${name} (at ${placeOf(root, code)}),`);
    expect(done.stdout).not.toContain("Do not trust");
  });

  test("excuses no more than a deviation does", () => {
    expect({ ...BLAME["contract-unrepeatable"], by: "verifier" }).toEqual(BLAME["verifier-deviated"]);
  });

  test("gives a rewritten verifier nothing, and does not block a run whose steps are the same", async () => {
    const rewrite = (action, send) => send(action.label === "list" ? { ...action, path: "/ready" } : action);
    const play = async (root, meddle) => {
      const bundle = await pack(root);
      const candidate = { kind: "reference", folder: await referenceOf(root), faults: ["forgets-notes"] };
      const { verdict } = await runHere({ bundle, only: [], candidate, verifier: rogue(meddle, bundle) });
      return [verdict.result, verdict.scenarios[0].rules.map(({ result }) => result), codes(verdict)];
    };
    const withClock = starterWith([NONCE, `(process.uptime(), ${NONCE})`]);
    const allBlocked = ["blocked", ["blocked", "blocked"]];
    expect(await play(starterWith(), rewrite)).toEqual([...allBlocked, ["verifier-deviated"]]);
    expect(await play(withClock, rewrite)).toEqual([...allBlocked, ["contract-unrepeatable"]]);
    expect(await play(withClock, (action, send) => send(action))).toEqual(["fail", ["pass", "fail"], []]);
  });
});

describe("an exception", () => {
  test.for([
    ["in drive", "await feed.close();", "await feed.shut();"],
    ["in check", "[added.value]", "[added.nothing.value]"],
    ["of the kit, in drive", 'path: "/notes" }, 200', 'path: "notes" }, 200'],
    ["of the kit, in check", 'record.body("list", Notes),', 'record.body("list", Notes).value,'],
  ])("%s names its file and line", async ([, from, to]) => {
    const root = starterWith([from, to]);
    const done = await runOf(root);
    expectBlocked(done, "contract-error");
    expect(done.json.blockers[0].reason).toContain(`(at ${placeOf(root, to)})`);
  });

  test("in an imported file names that file, in `qualify` too", async () => {
    const root = starterWith(["import {", 'import { text } from "./my text.ts";\nimport {'], [NONCE, "text()"]);
    write(join(root, "my text.ts"), '// A comment.\nexport function text() {\n  throw new Error("no text");\n}\n');
    const { stderr } = await assay(["qualify", "--contract", root]);
    expect(stderr).toContain(`The contract threw Error: no text (at ${root}/my text.ts:3)`);
  });

  test("while the contract loads names its line", async () => {
    const root = starterWith(["[Note]", "[Note.missing.definition]"]);
    await expect(pack(root)).rejects.toThrow(`${placeOf(root, "Note.missing")}: its code does not load: TypeError`);
  });

  test("needs nothing in the bundle that depends on the source's lines or folder", async () => {
    const moved = starterWith(["const launch", "// A comment.\n\n\nconst launch"]);
    expect((await pack(moved)).equals(await pack(starterWith()))).toBe(true);
  });
});

describe("an unknown name", () => {
  const READY = 'readyPath: "/ready",';
  const FOR_VERSION_1 = ["kit: 2, ", ""];

  test.for([
    ['"{{data}}"', '"{{dataDir}}"', "{{dataDir}} is no placeholder", "{{data}}"],
    [NONCE, '"{{sessionKey}}"', "{{sessionKey}} is no placeholder", "{{session-key}}"],
    [READY, `${READY} maxRun: 2,`, "launch has no field maxRun", "maxRuns"],
    [READY, 'ready: { path: "/ready", header: {} },', "launch.ready has no field header", "headers"],
  ])("%s written as %s is named with its line and the nearest right name", async ([from, to, message, nearest]) => {
    const root = starterWith([from, to], FOR_VERSION_1);
    const { warnings } = await packWithSource(root);
    expect(warnings).toEqual([expect.stringContaining(`${placeOf(root, to)}: ${message}`)]);
    expect(warnings[0]).toContain(`The nearest: ${nearest}`);
  });

  test("is not seen in a template that a step sends", async () => {
    expect((await packWithSource(starterWith([NONCE, '"{{payload}} {{n}}"']))).warnings).toEqual([]);
  });

  test("is named beside the field that is missing because of it", async () => {
    await expect(pack(starterWith(["readyPath", "readypath"]))).rejects.toThrow(
      /needs `ready`.*\n.*nearest: readyPath/,
    );
  });

  test.for([["pack"], ["run", "--contract"], ["qualify", "--contract"]])(
    "only warns in `%s`, in a contract for version 1 of the kit",
    async (words) => {
      const root = starterWith([READY, `${READY} enviroment: {},`], FOR_VERSION_1);
      const { status, stderr } = await assay([...words, root]);
      expect(stderr).toContain(`Warning: ${placeOf(root, READY)}: launch has no field enviroment`);
      expect(status).toBe(0);
    },
  );
});

test("a rule with no wrong case runs, and is neither qualified nor approved", async () => {
  const root = starterWith(['["forgets-notes"]', "[]"]);
  const problem = "NOTES-001/survives-restart has no wrong case";
  const done = await runOf(root);
  expectPass(done);
  expect(done.stderr).toContain(problem);

  const cwd = folder();
  expect((await assay(["qualify", "--contract", root, "--json"], { cwd })).json).toMatchObject({
    result: "fail",
    problems: [problem],
  });
  await assay(["pack", root], { cwd });
  await assay(["keygen"], { cwd });
  writeQualification(join(cwd, "qualification.json"), readFileSync(join(cwd, "bundle.json")));
  const flags = "--key keys/owner.pem --keys keys --repository example/notes --bundle bundle.json --yes";
  const approval = await assay(["approve", ...flags.split(" ")], { cwd });
  expect([approval.status, approval.stdout]).toEqual([2, expect.stringContaining(problem)]);
  expect(existsSync(join(cwd, "approval.json"))).toBe(false);
});

describe("advice", () => {
  test("for a missing reference server names only what the command can take", async () => {
    const root = starterWith(['"announces-nothing"', ""], ['"forgets-notes"', ""]);
    rmSync(join(root, "reference"), { recursive: true });
    const [qualify, run] = await Promise.all([assay(["qualify", "--contract", root]), runOf(root)]);
    expect([qualify.status, run.status]).toEqual([64, 64]);
    expect(qualify.stderr).toContain("Name a good server, as with --release");
    expect(run.stderr).toContain("--command");
  });

  test("for a file that is given as a contract names the folder, or --bundle", async () => {
    const root = starterWith();
    const bundle = write(join(root, "bundle.json"), "{}");
    expect((await runOf(join(root, "index.ts"))).stderr).toContain(`Name its folder: ${root}\n`);
    expect((await runOf(bundle)).stderr).toContain("--bundle");
  });
});
