/** What the author of a contract can say, and what a result says of the contract. */
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { validate } from "../../dist/contracts/kit/host.js";
import { headersOf } from "../../dist/contracts/kit/index.js";
import { requestAction } from "../../dist/contracts/kit/request.js";
import { sha256 } from "../../dist/evidence-schema/digest.js";
import { parseBundle } from "../../dist/evidence-schema/manifest.js";
import { nameContract } from "../../dist/judge/contract-name.js";
import { pack } from "../../dist/owner/pack.js";
import { ownSourceSections } from "../../dist/owner/source-review.js";
import { builtInBundle } from "../../dist/platform/bundle-store.js";
import { assay, CHECKOUT, expectBlocked, expectPass, folder, judged, launch, QUICK, write } from "../support/cli.ts";
import { replaceIn, starterWith } from "../support/starter.ts";

const READY = 'readyPath: "/ready",';
const runOf = (root, ...flags) => assay(["run", "--contract", root, "--json", ...flags]);

describe("the launch recipe", () => {
  /** Its ready route answers 204 to the key that is in a file of its folder, and otherwise 401. */
  function withGuardedServer(recipe) {
    const root = starterWith([READY, `files: { "{{data}}/.config/key": "key {{session-key}}" }, ${recipe}`]);
    const guard = 'request.headers["x-key"] === readFileSync(folder + "/.config/key", "utf8") ? 204 : 401';
    replaceIn(join(root, "reference/main.ts"), 'route === "GET /ready" ? 200 : 404', guard);
    return root;
  }

  test("can give the server a file, and ask the ready route with a header for a status", async () => {
    const ready = 'ready: { path: "/ready", headers: { "x-key": "key {{session-key}}" }, status: 204 },';
    expectPass(await runOf(withGuardedServer(ready)));
  });

  test("whose ready route gets a wrong status shows that status in the reason and the evidence", async () => {
    const out = folder();
    const config = write(join(folder(), "assay.yaml"), "deadlines:\n  start: 10\n");
    const answer = /GET \/ready was answered with 401, and the launch recipe waits for 200.*ready\.headers/;
    expectBlocked(await runOf(withGuardedServer(READY), "--config", config, "--out", out), "start-failed", answer);
    expectBlocked(await judged(out), "start-failed", answer);
    expect(readFileSync(join(out, "server.log"), "utf8")).toMatch(answer);
  });

  test.for([
    ['files: { "{{data}}/../key": "" },', "not a path such as"],
    ['files: { "/etc/key": "" },', "not a path such as"],
    ['files: { "{{data}}/settings": "{{port}}" },', "cannot have {{port}}"],
    ['ready: { path: "ready" },', "not a path such as /health"],
    ['ready: { path: "/", headers: { key: "a\\nb" } },', "not a header's value"],
  ])("is refused with %s", async ([field, message]) => {
    await expect(pack(starterWith([READY, `${READY} ${field}`]))).rejects.toThrow(message);
  });
});

describe("a result", () => {
  test("names its contract in the terminal, the JSON and the reports", async () => {
    const out = folder();
    const { stdout, cwd } = await assay(["run", "--contract", starterWith(), "--out", out]);
    expect(stdout).toMatch(/^Contract +notes, version 1$/m);
    const { json } = await judged(out);
    expect([json.contract, json.package]).toEqual([{ name: "notes", version: "1" }, undefined]);
    for (const [format, file] of Object.entries({ html: "r.html", junit: "r.xml", markdown: "r.md" })) {
      await assay(["report", out, "--format", format, "--out", file], { cwd });
      expect(readFileSync(join(cwd, file), "utf8")).toContain("notes, version 1");
    }
  });

  test("of a release names the package, and only by the approved bundle", async () => {
    const nodeRed = await pack(join(CHECKOUT, "contracts/node-red"));
    const named = (approved, given) => {
      const approval = { predicate: { bundle: sha256(approved) } };
      const binding = { predicate: { candidate: { kind: "release" } } };
      return nameContract({ approval, binding }, { bundle: () => given });
    };
    expect(named(nodeRed, nodeRed).package).toBe("node-red");
    expect(named(builtInBundle(), builtInBundle()).package).toBe("openhands-agent-server");
    expect(named(builtInBundle(), nodeRed)).toEqual({});
  });

  test("of the built-in contract warns before and after, in the folder of another contract", async () => {
    const cwd = starterWith();
    const unnamed = await assay(["run", ...QUICK], { cwd });
    expect([unnamed.status, unnamed.stderr.match(/NOT used.*--contract \.$/gm)?.length]).toEqual([0, 2]);
    const named = await assay(["run", "--contract", "."], { cwd });
    expect([named.status, named.stderr]).toEqual([0, expect.not.stringContaining("Warning")]);
  });
});

test("`init` writes no path of the installation, and tsc finds the kit's types, also in a copy", async () => {
  const root = join(folder(), "notes");
  await assay(["init", root]);
  expect(readFileSync(join(root, "tsconfig.json"), "utf8")).not.toContain("/");
  const tsc = (cwd) => launch([join(CHECKOUT, "node_modules/.bin/tsc")], { cwd }).done;
  expect(await tsc(root)).toMatchObject({ status: 0, stdout: "" });

  const copy = folder();
  cpSync(root, copy, { recursive: true });
  rmSync(join(copy, "node_modules"), { recursive: true });
  expect((await assay(["init", copy, "--types"])).status).toBe(0);
  replaceIn(join(copy, "index.ts"), "[added.value]", "[added.value.txt]");
  expect((await tsc(copy)).stdout).toMatch(/^index\.ts.*'txt'[^\n]*\n$/);
});

describe("HTTP", () => {
  test("`json` is short for a body and its content type", () => {
    const post = { method: "POST", path: "/" };
    const sent = (more) => requestAction("add", { ...post, ...more });
    const plain = { kind: "request", label: "add", ...post };
    expect(sent({ json: null })).toEqual({ ...plain, headers: { "content-type": "application/json" }, body: "null" });
    const headers = { "Content-Type": "application/merge-patch+json" };
    expect(sent({ json: { a: 1 }, headers })).toEqual({ ...plain, headers, body: '{"a":1}' });
    expect(() => sent({ json: 1, body: "1" })).toThrow("both json and body");
  });

  test("a header is found by its name in any case, with each of its values", () => {
    const headers = headersOf({ headers: { text: '{"etag":"","set-cookie":["a=1","b=2"]}' } });
    expect(["ETag", "Set-Cookie", "constructor"].map(headers.get)).toEqual(["", "a=1, b=2", null]);
    expect(["ETag", "Set-Cookie", "constructor"].map(headers.all)).toEqual([[""], ["a=1", "b=2"], []]);
  });

  test("`drive` follows a reply's header, and `check` reads one", async () => {
    const root = starterWith(
      ["contract, equal", "contract, headersOf, equal"],
      ['await stage.json("add"', 'const reply = await stage.request("add"'],
      [", 201, Note);", ");"],
      ['path: "/notes" }, 200', 'path: headersOf(reply).get("Location") }, 200'],
      ['record.body("list", Notes), [added.value]', 'record.header("add", "location"), "/notes"'],
    );
    replaceIn(join(root, "reference/main.ts"), "writeHead(status)", 'writeHead(status, { Location: "/notes" })');
    expectPass(await runOf(root));
  });
});

describe("schemas", () => {
  const text = { type: "string", format: "date-time", example: "now", "x-order": 1 };
  const api = { components: { schemas: { Note: { type: "object", required: ["text"], properties: { text } } } } };
  const note = { $ref: "#/components/schemas/Note", ...api, "x-origin": "api.json" };

  test("may have `format`, `components` and `x-…`, and still no mistyped keyword", () => {
    const problems = [{ text: "2026-01-02T03:04:05Z" }, { text: 1 }].map((value) => validate(note, value));
    expect(problems).toEqual([undefined, "/text must be string"]);
    expect(() => validate({ type: "object", requried: ["text"] }, {})).toThrow("requried");
  });

  test("can come from a .json file of the contract, which the owner's review shows", async () => {
    const root = starterWith(
      ["\n\n", '\nimport api from "./api.json";\n\n'],
      ["shape, ", "schema, shape, "],
      [
        'shape("list of notes", [Note])',
        'schema("notes", { type: "array", items: { $ref: "#/components/schemas/Note" }, components: api.components })',
      ],
      ['stage.nonce("text")', '"2026-01-02T03:04:05Z"'],
    );
    write(join(root, "api.json"), JSON.stringify(api));
    expectPass(await runOf(root));
    const [own, kit] = await ownSourceSections(undefined, parseBundle(await pack(root)));
    expect(own.lines.join("\n")).toContain("date-time");
    expect(kit.lines).toHaveLength(1);
  });

  test("cannot come from a .json file outside the contract", async () => {
    const outside = write(join(folder(), "ticket.json"), "{}");
    const root = starterWith(["\n\n", `\nimport ticket from "${outside}";\nconsole.log(ticket);\n`]);
    await expect(pack(root)).rejects.toThrow("no .json file of the contract");
  });
});
