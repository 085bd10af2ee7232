import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assay, expectBlocked, expectPass, failed, folder } from "../support/cli.ts";

const release = (version, ...more) => assay(["run", "--release", version, "--out", "out", "--json", ...more]);
const artifactOf = ({ json }) => join(process.env.ASSAY_CACHE, "artifacts", json.candidate.artifact);

describe("1.57.0, built with no sandbox", () => {
  let bare = {};

  test("passes with live-order failing, and says how it ran", async () => {
    bare = await release("1.57.0", "--no-sandbox", "--only", "WS-REPLAY-001");
    expectPass(bare);
    expect([bare.json.sandboxed, failed(bare.json)]).toEqual([false, ["WS-REPLAY-001/live-order"]]);
    await assay(["report", "out", "--out", "summary.md"], { cwd: bare.cwd });
    expect(readFileSync(join(bare.cwd, "summary.md"), "utf8")).toContain(
      "assay run --release 1.57.0 --no-sandbox --only WS-REPLAY-001\n",
    );
  });

  test("runs as --venv in the sandbox, and fails when live-order is required", async () => {
    const flags = ["--only", "WS-REPLAY-001", "--require", "WS-REPLAY-001/live-order", "--json"];
    const { status, json } = await assay(["run", "--venv", artifactOf(bare), ...flags]);
    expect([status, failed(json)]).toEqual([1, ["WS-REPLAY-001/live-order"]]);
    expect(json).toMatchObject({ sandboxed: true, candidate: { artifact: bare.json.candidate.artifact } });
  });
});

test("an unknown release, and an index that does not answer, are blocked", async () => {
  const unknown = await release("0.0.999");
  expectBlocked(unknown, "release-unknown");
  expect(readFileSync(join(unknown.cwd, "out/receipts.jsonl"), "utf8")).toContain('"outcome":"failed"');
  const env = { UV_OFFLINE: "1", UV_CACHE_DIR: folder() };
  expectBlocked(await assay(["run", "--release", "latest", "--json"], { env }), "fetch-failed");
});

test("the doctor finds this machine fit", async () => {
  const { status, json } = await assay(["doctor", "--json"]);
  expect(json.checks.filter(({ result }) => result !== "ok").map(({ name }) => name)).toEqual(["keys", "approval"]);
  expect(status).toBe(0);
});
