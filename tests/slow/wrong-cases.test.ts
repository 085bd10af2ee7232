/** Wrong cases with no fake: commands, and edits of a real record. */
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pack, packWithSource } from "../../dist/owner/pack.js";
import { referenceOf } from "../../dist/tools/contract/folder.js";
import { assay, CHECKOUT, expectBlocked, expectPass, write } from "../support/cli.ts";
import { placeOf, starterWith } from "../support/starter.ts";

const WITH_EDIT = ["import { contract,", "import { contract, edit,"];

/** The starter with no reference server. Its server is a command, `server.mjs`. */
async function withoutFake(...edits) {
  const root = starterWith(WITH_EDIT, ...edits);
  cpSync(join(await referenceOf(join(CHECKOUT, "contracts/starter")), "main.mjs"), join(root, "server.mjs"));
  rmSync(join(root, "reference"), { recursive: true });
  return root;
}

const qualify = (root, ...more) =>
  assay(["qualify", "--contract", root, "--no-sandbox", "--command", "node server.mjs", ...more], { cwd: root });

test("a command and edits prove a contract with no reference server, and its owner can approve it", async () => {
  const root = await withoutFake(
    ['"announces-nothing"', 'edit.drop("feed"), edit.drop("add"), edit.status("feed", 500)'],
    ['"forgets-notes"', '{ command: "node server.mjs forgets-notes" }, edit.remove("list", "-1")'],
  );
  const { status, stdout, stderr } = await qualify(root);
  expect(stdout, stderr).toContain("NOTES-001/survives-restart  fails with a command, and with an edit of the record");
  expect([status, stderr.match(/Starting the server/g).length]).toEqual([0, 2]);

  await assay(["pack", root], { cwd: root });
  await assay(["keygen"], { cwd: root });
  const approve = () =>
    assay("approve --key keys/owner.pem --keys keys --repository a/b --bundle bundle.json --yes".split(" "), {
      cwd: root,
    });
  expect((await approve()).status).toBe(0);
  // A renewal of the same bundle reads no qualification, so the next approval must be a first one too.
  rmSync(join(root, "approval.json"));
  const file = join(root, "qualification.json");
  write(file, readFileSync(file, "utf8").replace('"result": "fail"', '"result": "pass"'));
  expect(await approve()).toMatchObject({ status: 2, stdout: expect.stringContaining("does not fail with the edit") });
});

test("an edit or a command proves nothing unless a server that did so would fail the rule", async () => {
  const cases = {
    'edit.field("list", "0.other", 1), ': undefined,
    '[edit.field("list", "0.text", "x"), edit.field("add", "text", "x")], ': "The rule holds.",
    'edit.drop("list", "no such text"), ': "no answer in the record fits",
    'edit.status("list", 200), ': "or have it already",
    // The scenario would stop at the dropped frame, and never ask for the list.
    '[edit.drop("feed"), edit.text("list", "[]")], ': "The rule is not judged.",
    'edit.field("add", "text", "odd"), ': 'takes the step "extra", for which the record has no answer',
    'edit.status("list", 500), ': "proves only the rule `completes`",
    '{ command: "node server.mjs" }, ': "The rule holds.",
  };
  const root = await withoutFake(
    ['"announces-nothing"', 'edit.field("poll", "*.text", "never")'],
    ['"forgets-notes"', Object.keys(cases).join("")],
    ['await stage.json("add"', 'const added = await stage.json("add"'],
    [
      "await feed.close();",
      `await feed.close();
      if (added.value.text === "odd") await stage.request("extra", { method: "GET", path: "/ready" });
      await stage.poll("poll", { method: "GET", path: "/notes" }, Notes, "the note", ([first]) => first.text === note.text);`,
    ],
  );
  const { status, json } = await qualify(root, "--json");
  const reasons = Object.values(cases).filter(Boolean);
  expect([status, json.problems]).toEqual([1, reasons.map((reason) => expect.stringContaining(reason))]);
  expect(json.cases["NOTES-001/completes"]).toMatchObject([
    { result: "fail", reason: "expected the note, got none in 30 s" },
  ]);
});

test("a good case that does not mend the real record leaves its rule unproven", async () => {
  const root = await withoutFake(
    ['"announces-nothing"', 'edit.drop("feed")'],
    ['wrongCases: ["forgets-notes"]', 'goodCase: edit.text("list", \'[{"text":"other"}]\')'],
  );
  const done = await assay(
    ["qualify", "--contract", root, "--no-sandbox", "--command", "node server.mjs forgets-notes", "--json"],
    { cwd: root },
  );
  expect(done.json.problems[0]).toBe("NOTES-001/survives-restart does not pass on the good server: fail");
  expect(done.stderr).toContain("with its goodCase");
});

test.for([
  ['"forgets-notes"', '"forgets-note"', 'names the fault "forgets-note", but no file in reference/ has that name'],
  ['record.body("list"', 'record.body("lsit"', 'no step is labelled "lsit"'],
  ['"{{data}}"', '"{{dataDir}}"', "{{dataDir}} is no placeholder"],
  ['readyPath: "/ready",', 'readyPath: "/ready", enviroment: {},', "launch has no field enviroment"],
])(
  "%s written as %s is refused, and only warns in a contract for version 1 of the kit",
  async ([from, to, message]) => {
    const root = starterWith([from, to]);
    const refused = await assay(["run", "--contract", root]);
    expect([refused.status, refused.stderr]).toEqual([64, expect.stringContaining(`${placeOf(root, to)}: `)]);
    expect(refused.stderr).toContain(message);
    const { warnings } = await packWithSource(starterWith([from, to], ["kit: 2, ", ""]));
    expect(warnings).toEqual([expect.stringContaining(message)]);
  },
);

test.for([
  ['edit.drop("lsit")', 'no step is labelled "lsit"'],
  ['{ release: "1.0.0" }', "names a release, but the launch recipe has neither"],
  ['{ relase: "1.0.0" }', "not a fault's name, an edit"],
])("the wrong case %s is refused", async ([wrongCase, message]) => {
  await expect(pack(starterWith(WITH_EDIT, ['"forgets-notes"', wrongCase]))).rejects.toThrow(message);
});

test("the reference server plays the scenarios that it has, and the rest are named", async () => {
  const more = '[notes, { ...notes, id: "MORE-001", realOnly: true, rules: [], stoppedBy: [edit.drop("feed")] }]';
  const root = starterWith(WITH_EDIT, ["[notes]", more]);
  const done = await assay(["run", "--contract", root, "--json"]);
  expectPass(done);
  expect(done.json.omitted).toEqual(["MORE-001"]);
  const refusals = await Promise.all(
    [["run", "--only", "MORE"], ["qualify"]].map((words) => assay([...words, "--contract", root])),
  );
  expect(refusals).toMatchObject([
    { status: 64, stderr: expect.stringContaining("--release") },
    { status: 64, stderr: expect.stringContaining("goodRelease") },
  ]);
});

test("an edit that ends a poll sooner invents no silence", async () => {
  const root = await withoutFake(
    ['"announces-nothing"', 'edit.text("poll", \'[{"text":"early"}]\')'],
    ['"forgets-notes"', 'edit.remove("list", "0")'],
    [
      'await stage.json("add", { method: "POST", path: "/notes", json: note }, 201, Note);',
      `let rounds = 0;
      await stage.poll("poll", { method: "GET", path: "/notes" }, Notes, "a round", (notes) => notes.length > 0 || ++rounds > 2);
      await stage.json("add", { method: "POST", path: "/notes", json: note }, 201, Note);`,
    ],
  );
  expect((await qualify(root, "--json")).json.problems).toEqual([
    expect.stringMatching(/completes does not fail.*The rule holds/),
  ]);
});

test("a good case does not mend the reference server", async () => {
  const root = starterWith(
    WITH_EDIT,
    ["[added.value]", "[]"],
    ["wrongCases: [", 'goodCase: edit.text("list", "[]"), wrongCases: ['],
  );
  const { json } = await assay(["qualify", "--contract", root, "--json"]);
  expect(json.problems).toContain("NOTES-001/survives-restart does not pass on the good server: fail");
});

test("two scenarios cannot share a peer", async () => {
  const twice = ["[notes]", '[notes, { ...notes, id: "MORE-001" }]'];
  const inRecipe = starterWith(twice, ["environment: {", 'environment: { HOOK: "{{provider-url}}/sites/webhooks",']);
  await expect(pack(inRecipe)).rejects.toThrow("both NOTES-001 and MORE-001 would call the peer webhooks");
  const inSteps = starterWith(twice, [
    "const feed",
    'await stage.peer("hook", { kind: "receiver" }, "webhooks");\nconst feed',
  ]);
  expectBlocked(
    await assay(["run", "--contract", inSteps, "--json"]),
    "contract-error",
    /both have a peer named webhooks/,
  );
});

test.for([
  ["", 2],
  ['await stage.kill("second");', 0],
])("a restart edits the storage only if no second server runs: %s", async ([kill, status]) => {
  const restart = `await stage.startSecond(); ${kill} await stage.restart({ kind: "plant", path: "{{data}}/new", text: "" });`;
  const root = starterWith(["await stage.restart();", restart], ["scope:", "alone: true, scope:"]);
  const done = await assay(["run", "--contract", root]);
  expect([done.status, done.stdout.includes("kill the second server before an edit")]).toEqual([status, status === 2]);
});
