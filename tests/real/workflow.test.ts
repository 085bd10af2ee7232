import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { gitHubActions } from "../support/actions.ts";
import { ASSAY, CHECKOUT, folder, launch, write } from "../support/cli.ts";
import { deployment } from "../support/deployment.ts";
import { APP_ID } from "../support/github.ts";
import { commit, git, referenceScript, tinyRepository } from "../support/repositories.ts";
import { smallBundle } from "../support/runs.ts";
import { BROKEN } from "../support/set-up.ts";

const FILE = join(CHECKOUT, "automation/daily.yml");
const { jobs } = parse(readFileSync(FILE, "utf8"));

test("actionlint accepts the workflow", async () => {
  expect(await launch(["actionlint", FILE]).done).toMatchObject({ status: 0, stdout: "" });
});

test("the jobs that run the candidate have no secret of the publisher's, and cannot write", () => {
  const secrets = (job) => [...JSON.stringify(job).matchAll(/secrets\.(\w+)/g)].map(([, name]) => name);
  expect([secrets(jobs.verify), jobs.verify.permissions]).toEqual([
    ["CONTROLLER_KEY", "PROVIDER_KEY"],
    { contents: "read" },
  ]);
  expect([secrets(jobs.build), jobs.build.permissions]).toEqual([[], { contents: "read" }]);
  expect(jobs.verify.strategy["fail-fast"]).toBe(false);
  expect(secrets(jobs.publish)).toEqual(["APP_KEY", "WEBHOOK"]);
  expect(jobs.verify.environment).not.toBe(jobs.publish.environment);
});

test("run by act, it builds once and posts each result, a lost shard blocks, and one run remembers the failure of another", async () => {
  const { root, commit: good } = await tinyRepository(referenceScript());
  const it = await deployment(root, smallBundle());
  onTestFinished(it.close);
  // This checkout stands in for the package that the workflow installs.
  const actions = gitHubActions({ npm: "", assay: `exec node '${ASSAY}' "$@"` });
  const text = (machine, name) => readFileSync(join(machine.cwd, name), "utf8");
  const source = folder();
  commit(source, {
    ".github/workflows/daily.yml": readFileSync(FILE),
    "approval.json": text(it.owner, "approval.json"),
    "bundle.json": text(it.owner, "bundle.json"),
    "owner.pub.pem": text(it.owner, "keys/owner.pub.pem"),
  });
  git(source, "switch", "--orphan", "records");
  git(source, "commit", "--allow-empty", "--message", "Begin");
  git(source, "switch", "main");
  git(source, "clone", "--bare", ".", actions.repository);
  const secrets = {
    controller_CONTROLLER_KEY: text(it.controller, "keys/controller.pem"),
    controller_PROVIDER_KEY: text(it.controller, "keys/provider.pem"),
    publisher_APP_KEY: readFileSync(it.hub.keyFile),
  };
  for (const [name, value] of Object.entries(secrets)) write(join(actions.hosted, "secrets", name), value);
  const vars = { CANDIDATE_URL: root, publisher_APP_ID: APP_ID };
  const workflow = (more) => actions.run("daily.yml", { vars, variables: { GITHUB_API_URL: it.hub.url }, ...more });

  const first = await workflow();
  expect(first.status, first.output).toBe(0);
  expect(first.output.match(/build [\d.]+ s \(warm\)/g)).toHaveLength(3);
  expect(it.hub.checks.map(({ head_sha, conclusion }) => [head_sha, conclusion])).toEqual(
    Array(2).fill([good, "success"]),
  );

  const inputs = { commit: commit(root, BROKEN) };
  const loseShard = ({ jobs: { verify } }) => Object.assign(verify.steps.at(-1), { if: "matrix.shard != 3" });
  await workflow({ inputs, change: loseShard });
  expect(it.hub.on(inputs.commit)).toMatchObject([{ conclusion: "action_required" }]);
  await workflow({ inputs });
  const [{ conclusion, output }] = it.hub.on(inputs.commit);
  expect([
    conclusion,
    ...output.summary.match(/^(result|failed) .*$/gm).map((line) => line.replace(/ +/g, " ")),
  ]).toEqual([
    "failure",
    ...["result fail", "failed LEGACY-EVENTS-001/resends-history"],
    ...["result blocked, shard-missing", "failed LEGACY-EVENTS-001/resends-history"],
  ]);

  const onlyBuild = (changed) => Object.assign(changed, { jobs: { build: changed.jobs.build } });
  const outOfScope = await workflow({ vars: { controller_CANDIDATE_URL: root }, change: onlyBuild });
  expect([outOfScope.status, outOfScope.output]).toEqual([1, expect.stringContaining("--git")]);
  expect(it.hub.refused).toEqual([]);
});
