import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import {
  assay,
  expectBlocked,
  expectPass,
  failed,
  folder,
  judged,
  predicateOf,
  QUICK,
  readLines,
  rules,
  SERVE,
  write,
} from "../support/cli.ts";

describe("a run of the reference server", () => {
  let [run, out] = [];
  beforeAll(async () => {
    // With no PATH, nothing but Node can be used.
    run = await assay(["run", "--quick", "--json"], { env: { PATH: "" } });
    out = join(run.cwd, run.json.evidence);
  });

  test("passes every rule, and shows its progress on standard error", () => {
    expectPass(run);
    expect(run.json.scenarios.map(({ id }) => id)).toEqual(["WS-REPLAY-001", "LEGACY-EVENTS-001", "WS-RESTART-001"]);
    expect(new Set(rules(run.json).map(({ result }) => result))).toEqual(new Set(["pass"]));
    expect(run.stderr).toMatch(/^ +\d+\.\d s {2}Starting the server\n/);
    expect(run.json.stages.map(({ stage, outcome }) => `${stage} ${outcome}`)).toEqual([
      "start ok",
      "verify ok",
      "export ok",
      "clean-up ok",
    ]);
  });

  test("is judged the same again, and its signed verdict says so too", async () => {
    const { evidence, ...verdict } = run.json;
    expect((await judged(out)).json).toEqual({ ...verdict, evidence: out });
    expect(predicateOf(readFileSync(join(out, "verdict.dsse.json")))).toEqual(verdict);
  });

  test("plays its scenarios side by side, and restarts only when the others have ended", () => {
    const marks = readLines(join(out, "record.jsonl")).filter(
      ({ kind, event }) => ["begin", "end"].includes(kind) || event === "killed",
    );
    expect(marks.map(({ kind }) => kind)).toEqual(["begin", "begin", "begin", "end", "end", "server", "end", "server"]);
  });

  test("leaves only the evidence and its copy", () => {
    expect(readdirSync(join(process.env.ASSAY_HOME, "runs", run.json.run))).toEqual(["evidence.tar.gz"]);
    expect(readdirSync(run.cwd)).toEqual(["evidence"]);
  });

  test("exports as an archive that is judged the same, but not with a verdict that is no longer true", async () => {
    const trust = ["--trust", join(out, "owner.pub.pem")];
    const { status, cwd } = await assay(["export", out, ...trust, "--out", "sent"]);
    expect(status).toBe(0);
    expectPass(await assay(["judge", join(cwd, "sent/evidence.tar.gz"), ...trust, "--json"]));
    cpSync(out, join(cwd, "changed"), { recursive: true });
    write(join(cwd, "changed/server.log"), "changed");
    const refused = await assay(["export", "changed", ...trust, "--out", "again"], { cwd });
    expect([refused.status, existsSync(join(cwd, "again"))]).toEqual([2, false]);
    expect(refused.stdout).toContain("The signed pass is not the verdict on this evidence");
  });

  test("is blocked when a file is a link, or the evidence or the key is not there", async () => {
    const copy = join(folder(), "copy");
    cpSync(out, copy, { recursive: true });
    rmSync(join(copy, "record.jsonl"));
    symlinkSync(join(out, "record.jsonl"), join(copy, "record.jsonl"));
    expectBlocked(await judged(copy), "evidence-unreadable");
    expectBlocked(await judged(join(copy, "nowhere")), "evidence-unreadable");
    expectBlocked(await assay(["judge", out, "--trust", join(out, "record.jsonl"), "--json"]), "trust-unusable");
  });
});

test("a proposed rule is shown, and counts only when it is required", async () => {
  const out = join(folder(), "out");
  const flags = ["run", "--fault", "live-reordered", "--only", "ws-replay-*"];
  const shown = await assay([...flags, "--out", out]);
  expect(shown.status).toBe(0);
  expect(shown.stdout).toMatch(
    /✗ live-order \(proposed\) +MEDIUM: The session socket .*\n +promise .*\n +expected +seq 1\n +found +2\n( +#\d+ .* live ← \{"type":"durable".*\n){3}/,
  );
  expect(shown.stdout).toMatch(/Left out +\d+ scenarios/);

  const required = ["--require", "WS-REPLAY-001/live-order"];
  for (const { status, json } of [await assay([...flags, ...required, "--json"]), await judged(out, ...required)]) {
    expect([status, json.result, failed(json)]).toEqual([1, "fail", ["WS-REPLAY-001/live-order"]]);
    expect(rules(json).find(({ id }) => id === required[1])).toMatchObject({
      status: "required",
      result: "fail",
      reason: "expected seq 1, got 2",
    });
  }
});

test("a command gets none of the caller's environment, and no key reaches the evidence", async () => {
  const cwd = folder();
  const config = write(join(cwd, "assay.yaml"), "environment: { ADDED: by the owner }");
  const command = `env | tee seen; echo port {port}; exec ${SERVE}`;
  const run = await assay(
    ["run", "--command", command, "--no-sandbox", "--config", config, "--out", "out", "--json", ...QUICK],
    { cwd, env: { CALLERS_SECRET: "x" } },
  );
  expectPass(run);
  expect(run.json.sandboxed).toBe(false);
  const seen = readFileSync(join(cwd, "seen"), "utf8");
  expect(seen).toContain("ADDED=by the owner");
  expect(seen).not.toMatch(/CALLERS_SECRET|TEST_ROOT|ASSAY_HOME/);
  const evidence = readdirSync(join(cwd, "out"))
    .map((name) => readFileSync(join(cwd, "out", name), "utf8"))
    .join();
  expect(evidence).toContain(`port ${/^PORT=(\d+)/m.exec(seen)[1]}`);
  expect(evidence).toContain("OH_SESSION_API_KEYS_0={{session-key}}");
  expect(evidence).not.toMatch(/\b[0-9a-f]{48}\b/);
});

test.for([
  [["run", "--fault", "nope"], "assay rules --faults"],
  [["run", "--only", "NOPE-*"], "matches no scenario"],
  [["run", "--require", "WS-REPLAY-001/live-order", ...QUICK], "names no rule of the selected"],
  [["run", "--release", "1.0", "--venv", "."], "Name one candidate"],
  [["run", "--release", ""], "Give a version"],
  [["run", "--git", "."], "--git and --commit go together"],
  [["run", "--git", ".", "--commit", "--upload-pack=x"], "Give a commit"],
  [["run", "--approval", "a.json"], "also needs --trust and --keys"],
  [["run", "--approval", "a", "--trust", "t", "--keys", "k", "--no-sandbox"], "for self-approved runs"],
  [["run", "--out", "."], "not empty"],
  [["prepare", "--listen", "0.0.0.0:8900"], "Plain HTTP is for loopback only"],
  [["judge", "."], "--trust"],
  [["run", "--only", "STORE-FULL-001"], "add --sandbox"],
  [["prepare", "--command", "true"], "The command could read ticket.json"],
  [["pack", "--out", "mine"], "is not of the format"],
  [["keygen", "--out", "mine"], "EEXIST"],
  [["walk"], "unknown command"],
])("%j is wrong usage, and creates nothing", async ([args, message]) => {
  const cwd = folder();
  write(join(cwd, "mine"), "");
  const { status, stderr } = await assay(args, { cwd });
  expect([status, readdirSync(cwd)]).toEqual([64, ["mine"]]);
  expect(stderr).toContain(message);
});
