import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { parseBundle, rulesOf } from "../../dist/evidence-schema/manifest.js";
import { nameOf } from "../../dist/evidence-schema/wrong-cases.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const ASSAY = join(CHECKOUT, "dist/bin/assay.js");
export const REFERENCE = join(CHECKOUT, "dist/programs/reference/main.mjs");
export const SERVE = `'${process.execPath}' '${REFERENCE}'`;
export const QUICK = ["--only", "LEGACY-EVENTS-001"];

export const folder = () => mkdtempSync(join(process.env.TEST_ROOT, "t-"));

export function write(path, content) {
  writeFileSync(path, content);
  return path;
}

export function launch(argv, { cwd = folder(), env = {}, input = "" } = {}) {
  const child = spawn(argv[0], argv.slice(1), { cwd, env: { ...process.env, ...env }, detached: true });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
      child.emit("said");
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const done = once(child, "close").then(([status]) => ({
    status,
    cwd,
    ...output,
    json: output.stdout.startsWith("{\n") ? JSON.parse(output.stdout) : undefined,
  }));
  const says = async (text) => {
    while (!output.stderr.includes(text) && !output.stdout.includes(text)) {
      const ended = await Promise.race([once(child, "said"), done]);
      if (ended.cwd) throw new Error(`It ended without saying "${text}":\n${output.stderr}${output.stdout}`);
    }
  };
  return { child, cwd, done, says };
}

export const start = (args, options = {}) =>
  launch([...(options.prefix ?? []), process.execPath, ASSAY, ...args], options);
export const assay = (args, options) => start(args, options).done;

/** Judges what a self-approved run left in `out`. */
export const judged = (out, ...more) => assay(["judge", out, "--trust", join(out, "owner.pub.pem"), "--json", ...more]);

export const rules = (verdict) => verdict.scenarios.flatMap((scenario) => scenario.rules);
export const failed = (verdict) => rules(verdict).flatMap(({ id, result }) => (result === "fail" ? [id] : []));
export const codes = (verdict) => verdict.blockers.map(({ code }) => code);

export function expectBlocked({ status, json }, code, reason = /./) {
  expect(json.blockers[0]).toEqual({
    code,
    reason: expect.stringMatching(reason),
    advice: expect.stringMatching(/\w/),
  });
  expect([status, json.result]).toEqual([2, "blocked"]);
}

export function expectPass({ status, json, stdout, stderr }) {
  expect(status, stdout + stderr).toBe(0);
  expect(json.result).toBe("pass");
}

export const readLines = (path) =>
  readFileSync(path, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
export const predicateOf = (envelope) => JSON.parse(Buffer.from(JSON.parse(envelope).payload, "base64")).predicate;

/** Every living process, with its parent. */
function processTable() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return lines.map((line) => line.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith("Z"));
}

export function descendants(root) {
  const table = processTable();
  const found = new Set([String(root)]);
  for (const ancestor of found) for (const [pid, parent] of table) if (parent === ancestor) found.add(pid);
  return [...found].slice(1).map(Number);
}

export const living = (pids) =>
  processTable()
    .map(([pid]) => Number(pid))
    .filter((pid) => pids.includes(pid));

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** As `assay qualify` writes one when every rule is proven. Tests of their own run the real thing, which takes a minute. */
export function writeQualification(path, bundle) {
  const all = rulesOf(parseBundle(bundle).manifest);
  const faults = {};
  for (const { id, wrongCases } of all) for (const fault of wrongCases) faults[fault] = [...(faults[fault] ?? []), id];
  const good = Object.fromEntries(all.map(({ id }) => [id, "pass"]));
  const failing = (wrongCase) => ({ name: nameOf(wrongCase), result: "fail" });
  const cases = Object.fromEntries(all.map(({ id, otherWrongCases = [] }) => [id, otherWrongCases.map(failing)]));
  const brokenByCandidate = all.filter(({ goodCase }) => goodCase).map(({ id }) => id);
  const proofs = { good, faults, cases, brokenByCandidate };
  write(path, JSON.stringify({ format: "assay.qualification/1", bundle: sha256(bundle), ...proofs }));
}

/** Keys and a first approval, as an owner makes them. Gives the flags of a run under it. */
export async function approve(cwd, ...more) {
  await assay(["keygen"], { cwd });
  writeQualification(join(cwd, "qualification.json"), builtInBundle());
  const { status, stderr } = await assay(["approve", "--key", "keys/owner.pem", "--keys", "keys", "--yes", ...more], {
    cwd,
  });
  expect(status, stderr).toBe(0);
  const [approval, trust, keys] = ["approval.json", "keys/owner.pub.pem", "keys"].map((name) => join(cwd, name));
  return ["--approval", approval, "--trust", trust, "--keys", keys];
}
