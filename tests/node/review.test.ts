/** What an owner reads before signing. */
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parseBundle } from "../../dist/evidence-schema/manifest.js";
import { pack } from "../../dist/owner/pack.js";
import { ownSourceSections } from "../../dist/owner/source-review.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { assay, CHECKOUT, folder, write, writeQualification } from "../support/cli.ts";

const KIT_CODE = "var HOLDS";
let [starter] = [];

async function packStarter(edit = (text) => text) {
  const copy = folder();
  cpSync(join(CHECKOUT, "contracts/starter"), copy, { recursive: true });
  write(join(copy, "index.ts"), edit(readFileSync(join(copy, "index.ts"), "utf8")));
  return pack(copy);
}

async function shown(before, after) {
  const [source, kit] = await ownSourceSections(before, after);
  return { source: source.lines.join("\n"), kit: kit.lines };
}

const withCode = (edit) => ({ ...starter, code: edit(starter.code) });

/** Gives what a first `assay approve` prints. */
async function firstReview(bundle, ...more) {
  const cwd = folder();
  await assay(["keygen"], { cwd });
  write(join(cwd, "bundle.json"), bundle);
  writeQualification(join(cwd, "qualification.json"), bundle);
  const flags = ["--key", "keys/owner.pem", "--keys", "keys", "--repository", "acme/notes", "--bundle", "bundle.json"];
  const { status, stdout, stderr } = await assay(["approve", ...flags, "--yes", ...more], { cwd });
  expect(status, stderr).toBe(0);
  return stdout;
}

beforeAll(async () => {
  starter = parseBundle(await packStarter());
});

test("a first review has the contract's own code and promises, and --full has the kit too", async () => {
  const bundle = await packStarter();
  const [short, full] = await Promise.all([firstReview(bundle), firstReview(bundle, "--full")]);
  expect(short).toContain("await stage.restart();");
  expect(short).toContain(`required  survives-restart: ${starter.manifest.scenarios[0].rules[1].promise}`);
  expect(short).toMatch(/Kit version 2, .* lines are byte for byte those of assay \d/);
  expect(short).not.toMatch(/var HOLDS|__defProp|__export/);
  expect(short.split("\n").length).toBeLessThan(130);
  expect(full).toContain(KIT_CODE);
});

test("the built-in contract's source is one line, and its promises are listed", async () => {
  const stdout = await firstReview(builtInBundle());
  expect(stdout).toMatch(
    /^The contract's own source\n +It is byte for byte the contract that is built into assay .*\n\n/,
  );
  expect(stdout).toMatch(/WS-REPLAY-001: .*\n +required {2}\S+: \w/);
});

test("a copy of the built-in contract with one more character is shown", async () => {
  const builtIn = parseBundle(builtInBundle());
  const { source, kit } = await shown(undefined, { ...builtIn, code: `${builtIn.code};` });
  expect(source).toContain("WS-REPLAY-001");
  expect(source).not.toContain(KIT_CODE);
  expect(kit).toHaveLength(1);
});

test("the built-in code with a scenario less in its manifest does not pass for the built-in contract", async () => {
  const bundle = structuredClone(parseBundle(builtInBundle()));
  const removed = bundle.manifest.scenarios.pop();
  const { source } = await shown(undefined, bundle);
  expect(source).toMatch(/^! .*the manifest differs/);
  expect(source).toMatch(new RegExp(`^- scenarios left out: ${removed.id}$`, "m"));
});

test("a later review shows the change alone, even if the bundler renames variables of the kit for it", async () => {
  const edit = (text) => `${text.replace('"/feed"', "label")}\nconst label = String("/news");`;
  const changed = parseBundle(await packStarter(edit));
  const { source } = await shown(starter, changed);
  expect(changed.code).toContain("label2");
  expect(source).toContain("/news");
  expect(source).not.toContain("label2");
});

test.for([
  ["a changed kit", (code) => code.replace('{ result: "pass" }', '{ result: "pass", planted: 1 }')],
  ["a changed helper", (code) => code.replace("Object.defineProperty", "planted")],
  ["a changed first line", (code) => code.replace("bundled", "planted")],
  ["a file that only says it is the kit", (code) => code.replace("  // kit:", "  // kit:extra.js\n  planted();\n$&")],
  ["code behind a line separator in a file comment", (code) => code.replace("  // kit:", "$&\u2028planted();//")],
])("%s is shown when it comes, and when it goes", async ([, edit]) => {
  const planted = withCode(edit);
  expect((await shown(undefined, planted)).source).toMatch(/^\+.*planted/ms);
  expect((await shown(starter, planted)).source).toMatch(/^\+.*planted/ms);
  expect((await shown(planted, starter)).source).toMatch(/^-.*planted/ms);
});

test("a changed kit is named in a warning", async () => {
  const changed = withCode((code) => code.replace('{ result: "pass" }', "{}"));
  expect((await shown(undefined, changed)).kit[1]).toMatch(/^! .*kit:finding.js$/);
});

test.for(["/*", "var text = `", "if (false) {"])("the kit's own bytes are shown after an open %s", async (opening) => {
  const opened = withCode((code) => code.replace("  // kit:", `  // mine.ts\n  ${opening}\n$&`));
  expect((await shown(undefined, opened)).source).toContain(KIT_CODE);
});
