import fc from "fast-check";
import { afterEach, beforeEach, expect, test } from "vitest";
import { blockedVerdict } from "../../dist/evidence-schema/verdict.js";
import { GitHub } from "../../dist/github/client.js";
import { repositoryOn } from "../../dist/github/repository.js";
import { rateLimitWaitMs } from "../../dist/github/retries.js";
import { verdictCheck } from "../../dist/publisher/checks.js";
import { REPOSITORY, startGitHub } from "../support/github.ts";

const CHECK = {
  name: "assay",
  head_sha: "a".repeat(40),
  external_id: "verdict",
  conclusion: "failure",
  output: { title: "Fail", summary: "Why" },
};

let [hub, repository, said] = [];
beforeEach(async () => {
  [hub, said] = [await startGitHub(), []];
  repository = repositoryOn(
    new GitHub(hub.app, `https://github.com/${REPOSITORY}.git`, (text) => said.push(text)),
    hub.app.id,
  );
});
afterEach(() => hub.close());

test("the stand-in refuses what GitHub's description does not allow", async () => {
  await expect(repository.post({ ...CHECK, conclusion: "blocked" })).rejects.toThrow("422");
  await expect(repository.post({ ...CHECK, output: { title: "No summary" } })).rejects.toThrow("422");
});

test("posting twice makes one check, though it is on a later page and another App has its like", async () => {
  hub.pageSize = 2;
  for (const day of [1, 2, 3]) await repository.post({ ...CHECK, external_id: `day ${day}` });
  hub.checks.push({ ...CHECK, id: 4, app: 1 });
  await repository.post(CHECK);
  await repository.post({ ...CHECK, conclusion: "success" });
  expect(hub.checks.slice(3)).toMatchObject([
    { conclusion: "failure" },
    { conclusion: "success", status: "completed" },
  ]);
  expect(hub.refused).toEqual([]);
});

test.each([
  ["a 502 after the create", { operation: "checks/create", status: 502, after: true }],
  ["a 502 before the create", { operation: "checks/create", status: 502 }],
  ["a connection lost after the create", { operation: "checks/create", after: true }],
  ["a 503 to the list", { operation: "checks/list-for-ref", status: 503 }],
  ["a 500 to the token", { operation: "apps/create-installation-access-token", status: 500 }],
  ["a revoked token", { operation: "checks/create", status: 401 }],
  ["a secondary rate limit", { operation: "checks/create", status: 403, headers: { "retry-after": "1" } }],
])("%s ends in one check", async (_, mishap) => {
  hub.mishaps.push(mishap);
  await repository.post(CHECK);
  expect([hub.checks.length, hub.mishaps]).toEqual([1, []]);
  expect(said).toEqual(mishap.headers ? [expect.stringContaining("Waiting 1 s")] : []);
});

test("a refusal is not repeated, and a 5xx only so often", async () => {
  hub.mishaps.push({ operation: "checks/create", status: 403 });
  await expect(repository.post(CHECK)).rejects.toMatchObject({ code: "github-failed" });
  hub.mishaps.push(...Array(5).fill({ operation: "checks/list-for-ref", status: 500 }));
  await expect(repository.post(CHECK)).rejects.toThrow("500");
  expect([hub.checks, hub.mishaps.length]).toEqual([[], 1]);
});

test("a page elsewhere does not get the token", async () => {
  const elsewhere = await startGitHub();
  const headers = { link: `<${elsewhere.url}/webhook>; rel="next"` };
  hub.mishaps.push({ operation: "checks/list-for-ref", status: 200, headers, body: { check_runs: [] } });
  await expect(repository.post(CHECK)).rejects.toThrow("lead elsewhere");
  elsewhere.close();
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  [429, { "retry-after": "7", "x-ratelimit-remaining": "0" }, "", 7000],
  [403, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1100" }, "", 101_000],
  [403, {}, "You have exceeded a secondary rate limit", 240_000],
  [429, {}, "", 240_000],
  [403, { "x-ratelimit-remaining": "9" }, "Resource not accessible by integration", undefined],
])("the wait after %s with %j %s is %s ms on the third attempt", (status, headers, body, wait) => {
  expect(rateLimitWaitMs({ status, headers: new Headers(headers), body: Buffer.from(body) }, 2, 1_000_000)).toBe(wait);
});

test("whatever a candidate writes stays inside a code block, and the summary within GitHub's limit", () => {
  const hostile = fc.constantFrom(
    "```",
    "\n```\n",
    "\r~~~",
    "\u2028",
    "<img src=x>",
    "[a](b)",
    "@all",
    "🧪".repeat(400),
  );
  const texts = fc.array(hostile, { minLength: 1, maxLength: 6 }).map((parts) => `SAID${parts.join("SAID")}`);
  const property = fc.property(texts, fc.integer({ min: 1, max: 300 }), (text, length) => {
    const rules = Array(length).fill({
      id: "A-1/b",
      status: "required",
      result: "fail",
      promise: "",
      expected: text,
      found: text,
    });
    const shown = {
      logged: { run: "run" },
      verdict: { ...blockedVerdict(), scenarios: [{ rules }] },
      failed: [text],
      waiver: { reason: text },
    };
    const causes = Array(length).fill({ code: "start-failed", reason: text });
    const status = {
      commit: "",
      result: "blocked",
      causes,
      shown,
      attempts: Array(length).fill(shown),
      gaps: Array(length).fill({ at: "now", reason: text }),
    };
    const { title, summary } = verdictCheck(status, { fetchCommand: () => "", reportUrl: () => undefined }).output;
    expect(Buffer.byteLength(summary)).toBeLessThan(65_535);
    expect(summary).toContain("SAID");
    expect(title + summary.replace(/^```text\n(\w[^\n\r]*\n)*```$/gm, "")).not.toMatch(/SAID|```/);
  });
  fc.assert(property, { seed: 6, numRuns: 60 });
});
