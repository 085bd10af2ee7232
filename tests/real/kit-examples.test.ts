/** Makes one contract of the examples in the kit's manual, and plays it in the sandbox on a server with real clients. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import * as kit from "../../dist/contracts/kit/index.js";
import { assay, CHECKOUT, expectPass, failed, folder, launch, readLines, write } from "../support/cli.ts";
import { blocksOf } from "../support/manual.ts";

const SERVER = `node '${join(CHECKOUT, "tests/support/example-server.mjs")}'`;
const MOUNT = ["--mount", join(CHECKOUT, "node_modules")];

const json = (status, schema) => ({ responses: { [status]: { content: { "application/json": { schema } } } } });
const OBJECT = { $ref: "#/components/schemas/Object" };
const OPENAPI = {
  openapi: "3.1.0",
  paths: {
    "/login": { post: json(200, OBJECT) },
    "/picture": { post: json(201, OBJECT), get: { responses: { 200: { content: { "image/*": {} } } } } },
    "/events": { get: { responses: { 200: { content: { "text/event-stream": {} } } } } },
    "/notify": { post: json(200, OBJECT) },
    "/use-tool": { post: json(200, { type: "array" }) },
    "/plugin": { post: json(200, OBJECT) },
    "/title": { put: json(200, { type: "string" }) },
    "/sum": { post: json(200, OBJECT) },
  },
  components: { schemas: { Object: { type: "object" } } },
};

let root = "";

beforeAll(async () => {
  root = join(folder(), "examples");
  await assay(["init", root]);
  const blocks = ["docs/kit-http.md", "docs/kit-peers.md", "docs/wrong-cases.md"]
    .flatMap(blocksOf)
    .map(({ text }) => text);
  const examples = blocks.filter((text) => text.includes("scenario({")).join("\n");
  const names = [...examples.matchAll(/^export const (\w+)/gm)].map(([, name]) => name);
  const source = [
    `import { ${Object.keys(kit).join(", ")} } from "assay/kit";`,
    examples,
    'const launch = { environment: { KEY: "{{session-key}}" }, readyPath: "/ready" };',
    `const scenarios = [${names.join(", ")}];`,
    blocks.find((text) => text.includes("export default")),
  ];
  write(join(root, "index.ts"), source.join("\n"));
  write(join(root, "openapi.json"), JSON.stringify(OPENAPI));
});

test("the examples have the types that their shapes give", async () => {
  const typed = () => launch([join(CHECKOUT, "node_modules/.bin/tsc"), "--project", root]).done;
  expect(await typed()).toMatchObject({ status: 0, stdout: "" });
  const misuse =
    'import { either, oneOf, shape, type TypeOf } from "assay/kit";\nconst S = shape("s", { name: "string", "n?": [either("integer", oneOf("x"))] });';
  write(
    join(root, "misuse.ts"),
    `${misuse}\nexport const right: TypeOf<typeof S>[] = [{ name: "" }, { name: "", n: [1, "x"] }];\nexport const wrong: TypeOf<typeof S> = { name: "", n: ["y"] };`,
  );
  expect((await typed()).stdout).toMatch(/^[^\n]*misuse.ts\(4,[^\n]*\n$/);
});

test("each example holds on its server, and fails with each of its edits", async () => {
  const { json: result, stderr } = await assay([
    "qualify",
    "--contract",
    root,
    "--command",
    SERVER,
    ...MOUNT,
    "--json",
  ]);
  expect(result?.problems, stderr).toEqual([]);
  const { "SUM-001/exact": ofBroken, ...others } = result.provedBy;
  expect([ofBroken, new Set(Object.values(others).flat())]).toEqual([["candidate"], new Set(["edit"])]);
  expect(Object.keys(others).length).toBe(22);
});

test("their record has no key, is judged again alike, and gives each stream a column of the report", async () => {
  const out = join(folder(), "evidence");
  const done = await assay(["run", "--contract", root, "--command", SERVER, ...MOUNT, "--out", out, "--json"]);
  expectPass(done);
  expect(failed(done.json)).toEqual(["SUM-001/exact"]);
  const login = readLines(join(out, "record.jsonl")).find(({ kind, label }) => kind === "reply" && label === "login");
  expect(login.headers).toMatchObject({
    text: expect.stringContaining("session={{session-key}};"),
    cuts: [{ name: "session-key" }],
  });

  const report = join(folder(), "report.html");
  await assay(["report", out, "--out", report]);
  expect(readFileSync(report, "utf8")).toContain('"column":"stream events"');
});

test.for([[MOUNT], [["--no-sandbox"]]])("a second server that keeps an old title fails, with %s", async ([flags]) => {
  const done = await assay([
    "run",
    "--contract",
    root,
    "--command",
    `${SERVER} caches-title`,
    ...flags,
    "--only",
    "TAKEOVER",
    "--json",
  ]);
  expect([done.status, failed(done.json)]).toEqual([1, ["TAKEOVER-001/latest-title"]]);
});
