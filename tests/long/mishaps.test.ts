/** What goes wrong on our side gives no pass, and damages no earlier evidence. */
import { readdirSync, readFileSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { isMarked, trees } from "../../dist/controller/hosting/processes.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import {
  ASSAY,
  assay,
  CHECKOUT,
  codes,
  expectBlocked,
  expectPass,
  failed,
  folder,
  judged,
  launch,
  QUICK,
  SERVE,
  write,
} from "../support/cli.ts";
import { referenceScript, tinyRepository } from "../support/repositories.ts";

const earlier = {};
const archiveDigest = () => sha256(readFileSync(join(process.env.ASSAY_HOME, "runs", earlier.run, "evidence.tar.gz")));

beforeAll(async () => {
  earlier.run = (await assay(["run", "--json", ...QUICK])).json.run;
  earlier.digest = archiveDigest();
  earlier.root = (await tinyRepository(referenceScript())).root;
});

const STAGES = [
  "Fetching",
  "Building|Reusing",
  "Starting the server",
  "Playing",
  "Killing the server",
  "Collecting",
  "Cleaning up",
];

/** After these, the role has done all that a proof needs of it. */
const LAST_NEEDED = {
  controller: "Cleaning up",
  provider: "Collecting",
  verifier: "Killing the server",
  relay: "Killing the server",
};
const CAUSES = {
  controller: ["proof-missing"],
  provider: ["provider-lost"],
  verifier: ["verifier-lost"],
  relay: ["candidate-killed", "cleanup-failed"],
};
const KILLS = Object.entries(LAST_NEEDED).flatMap(([role, last]) =>
  STAGES.slice(role === "relay" ? STAGES.indexOf("Playing") : 0, STAGES.indexOf(last) + 1).map((stage) => [
    role,
    stage,
  ]),
);

test.for(KILLS)("the %s is killed at '%s'", async ([role, stage]) => {
  const out = join(folder(), "out");
  const run = await launch([
    process.execPath,
    join(CHECKOUT, "tests/support/kill-role.mjs"),
    role,
    stage,
    earlier.root,
    out,
  ]).done;
  expect(run.stderr).toContain(`killed the ${role}`);
  const { json } = await judged(out);
  expect([json.result, failed(json)]).toEqual(["blocked", []]);
  expect(CAUSES[role]).toContain(codes(json)[0]);
  expect(archiveDigest()).toBe(earlier.digest);
});

test("after all that, the next run clears up, and the log is whole and has no other pass", async () => {
  const last = await assay(["run", "--json", ...QUICK]);
  const { runs, blockers } = (await assay(["runs", "--json"])).json;
  expect(blockers).toEqual([]);
  expect(runs.filter(({ result }) => result !== "blocked").map(({ run }) => run)).toEqual([earlier.run, last.json.run]);
  expect(trees(({ pid }) => runs.some(({ run }) => isMarked(pid, run)))).toEqual([]);
  expect([
    readdirSync(join(process.env.ASSAY_HOME, "leases")),
    readdirSync(join(process.env.ASSAY_CACHE, "drafts")),
  ]).toEqual([[], []]);
});

test.for([
  ["the caller's copy", "--out small/out", "", "evidence-lost"],
  ["the controller's own", "--out out", "export ASSAY_HOME=$PWD/small/home", "disk-low"],
])("the disk of %s fills up during the run", async ([, out, home, code]) => {
  const cwd = folder();
  write(join(cwd, "assay.yaml"), "disk: { run: 1M }");
  const cli = `'${process.execPath}' '${ASSAY}'`;
  const script = `${home}
    ${cli} run --config assay.yaml ${QUICK.join(" ")} --out small/earlier >/dev/null
    ${cli} run --config assay.yaml ${QUICK.join(" ")} ${out} --json --no-sandbox --command "$1" >full.json; echo $? >status
    rm small/filler
    ${cli} run --config assay.yaml ${QUICK.join(" ")} --out later >/dev/null && ${cli} runs --json >runs.json
    ${cli} judge small/earlier --trust small/earlier/owner.pub.pem --json`;
  const small = ["--dev-bind", "/", "/", "--size", String(2 ** 26), "--tmpfs", join(cwd, "small")];
  expectPass(
    await launch(["bwrap", ...small, "sh", "-c", script, "sh", `cat /dev/zero >small/filler; exec ${SERVE}`], { cwd })
      .done,
  );
  const [status, json, { runs, blockers }] = ["status", "full.json", "runs.json"].map((name) =>
    JSON.parse(readFileSync(join(cwd, name), "utf8")),
  );
  expectBlocked({ status, json }, code);
  expect([runs.slice(-3).map(({ result }) => result), blockers]).toEqual([["pass", "blocked", "pass"], []]);
});

test("four runs at once share an empty cache and one log, and a touched artifact is built again", async () => {
  const env = { ASSAY_HOME: folder(), ASSAY_CACHE: folder() };
  const flags = ["--git", earlier.root, "--commit", "main", ...QUICK, "--json"];
  for (const run of await Promise.all([1, 2, 3, 4].map(() => assay(["run", ...flags], { env })))) expectPass(run);
  const { runs, blockers } = (await assay(["runs", "--json"], { env })).json;
  expect([runs.map(({ result }) => result), blockers]).toEqual([Array(4).fill("pass"), []]);
  expect(readdirSync(join(env.ASSAY_CACHE, "drafts"))).toEqual([]);

  const stateOfBuild = async () =>
    (await assay(["run", ...flags], { env })).json.stages.find(({ stage }) => stage === "build").cache;
  const file = join((await assay(["build", ...flags], { env })).json.folder, "pyvenv.cfg");
  utimesSync(file, 0, 0);
  expect(await stateOfBuild()).toBe("warm");
  write(file, readFileSync(file, "utf8").replace("home", "HOME"));
  utimesSync(file, 0, 0);
  expect(await stateOfBuild()).toBe("cold");
});

test.for([
  [
    "truncate --size 2G record.jsonl && tar --create record.jsonl | head --bytes 50M",
    "archive-invalid",
    /larger than 1 GiB/,
  ],
  ["tar --create * && head --bytes 200M /dev/zero", "archive-invalid", /belong to no file/],
  ["truncate --size 500M record.jsonl && tar --create *", "digest-mismatch", /record.jsonl/],
  [
    "truncate --size 500M receipts.jsonl approval.dsse.json && tar --create approval* receipts*",
    "proof-invalid",
    /larger than 1 MiB/,
  ],
])("the judge refuses the bomb `%s` in a small heap", async ([script, code, reason]) => {
  const { cwd } = await assay(["run", ...QUICK, "--out", "out"]);
  await launch(["sh", "-c", `cd out && { ${script}; } | gzip --fast >../bomb.tar.gz`], { cwd }).done;
  const limited = { cwd, prefix: ["prlimit", `--data=${400 * 2 ** 20}`] };
  expectBlocked(await assay(["judge", "bomb.tar.gz", "--trust", "out/owner.pub.pem", "--json"], limited), code, reason);
});

test("a folder past the limit is refused before it is read", async () => {
  const { cwd } = await assay(["run", ...QUICK, "--out", "out"]);
  truncateSync(join(cwd, "out/record.jsonl"), 2 ** 40);
  expectBlocked(await judged(join(cwd, "out")), "evidence-unreadable", /larger than 1 GiB/);
});
