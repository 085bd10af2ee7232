import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  assay,
  expectBlocked,
  expectPass,
  folder,
  QUICK,
  REFERENCE,
  write,
  writeQualification,
} from "../support/cli.ts";
import { startRegistry } from "../support/registry.ts";
import { smallBundle } from "../support/runs.ts";

const COMMIT = "c0ffee".padEnd(40, "0");
let [registry, image, victim] = [];
const run = (ref, ...more) => assay(["run", "--image", ref, "--out", "out", "--json", ...more]);

function rootWithNode() {
  const root = folder();
  const libraries = execFileSync("ldd", [process.execPath], { encoding: "utf8" }).match(/\/\S+/g);
  for (const path of libraries) cpSync(path, join(root, path), { dereference: true });
  cpSync(process.execPath, join(root, "runtime/node"), { dereference: true });
  cpSync(REFERENCE, join(root, "app/main.mjs"));
  return root;
}

beforeAll(async () => {
  registry = await startRegistry();
  const root = rootWithNode();
  write(
    join(root, "app/look.cjs"),
    'const fs = require("fs"); console.log(JSON.stringify([fs.readdirSync("/app"), fs.existsSync("/usr/bin"), fs.existsSync("/away"), process.env.OWN, process.env.HTTP_PROXY]));',
  );
  // It has no shell, and its links lead to this machine.
  victim = folder();
  for (const name of ["etc", "assay", "tmp", "away"])
    symlinkSync(victim.replace("/tmp/", "/proc/1/root/tmp/"), join(root, name));
  image = registry.push(root, {
    Entrypoint: ["node", "--require", "./look.cjs"],
    Cmd: ["main.mjs"],
    WorkingDir: "/app",
    Env: ["PATH=/runtime", "OWN=a=b", "HTTP_PROXY=http://127.0.0.1:1"],
    Labels: { "org.opencontainers.image.revision": COMMIT },
  });
});
afterAll(() => registry.close());

test("an image passes through a restart, and sees its own files and none of this machine's", async () => {
  const done = await run(image, "--only", "WS-RESTART-001");
  expectPass(done);
  expect(done.json).toMatchObject({ sandboxed: true, candidate: { kind: "image", revision: image } });
  const [seen] = readFileSync(join(done.cwd, "out/server.log"), "utf8").split("\n");
  expect(JSON.parse(seen)).toEqual([["look.cjs", "main.mjs"], false, false, "a=b", null]);
  expect(readdirSync(victim)).toEqual([]);
});

test("a label that is another commit's, and a registry that serves other bytes, are blocked", async () => {
  expectBlocked(await run(image, "--commit", "1234567", ...QUICK), "revision-mismatch", new RegExp(COMMIT));
  const root = folder();
  mkdirSync(join(root, "bin"));
  const other = registry.push(root, { Cmd: ["true"] });
  registry.blobs.set(other.split("@")[1], registry.blobs.get(image.split("@")[1]));
  expectBlocked(await run(other, ...QUICK), "fetch-failed", /digest/);
});

test("its run is posted on the label's commit only under an approval that names its digest", async () => {
  const cwd = folder();
  const here = (...args) => assay(args, { cwd, env: { ASSAY_HOME: join(cwd, "home") } });
  const bundle = smallBundle(["LEGACY-EVENTS-001"]);
  write(join(cwd, "bundle.json"), bundle);
  writeQualification(join(cwd, "qualification.json"), bundle);
  await here("keygen");
  const trust = ["--trust", "keys/owner.pub.pem"];
  const posted = async (...approved) => {
    const terms = ["--keys", "keys", "--bundle", "bundle.json", "--repository", "acme/server"];
    await here("approve", "--key", "keys/owner.pem", ...terms, "--yes", ...approved);
    const flags = ["--approval", "approval.json", "--keys", "keys", ...trust, "--json"];
    const done = await here("run", "--image", image, "--commit", COMMIT.slice(0, 8), ...flags);
    expectPass(done);
    return (await here("publish", done.json.run, ...trust, "--dry-run", "--json")).json;
  };
  expect(await posted()).toMatchObject({ checks: [], blockers: [{ code: "unpublishable" }] });
  expect((await posted("--image", image)).checks).toMatchObject([{ head_sha: COMMIT, conclusion: "success" }]);
});

describe("an image that is laid out as the Agent Server's own", () => {
  const UNPACKED_BYTES = 80 * 2 ** 20;
  /** It unpacks as PyInstaller does. Once it is in use, it makes a file that only looks unpacked. */
  const ONE_FILE = `
    const fs = require("fs");
    const tmp = process.env.TMPDIR;
    console.log("found:", JSON.stringify(fs.readdirSync(tmp)));
    const unpacked = fs.mkdtempSync(tmp + "/_MEI");
    fs.writeFileSync(unpacked + "/libraries", Buffer.alloc(${UNPACKED_BYTES}, 1));
    fs.copyFileSync("/app/main.mjs", unpacked + "/main.mjs");
    require("diagnostics_channel").subscribe("http.server.request.start", ({ request }) => {
      if (request.method === "POST") fs.writeFileSync(tmp + "/_MEI-of-a-scenario", "");
    });
    setTimeout(() => import(unpacked + "/main.mjs"), 600);`;
  const BASE_COMMIT = "ba5e".padEnd(40, "0");
  let [official, flags] = [];

  beforeAll(() => {
    const root = rootWithNode();
    write(join(root, "app/one-file.cjs"), ONE_FILE);
    official = registry.push(root, {
      Entrypoint: ["/runtime/node", "/app/one-file.cjs"],
      Env: [`OPENHANDS_BUILD_GIT_SHA=${COMMIT}`],
      Labels: { "org.opencontainers.image.revision": BASE_COMMIT },
    });
    flags = ["--only", "WS-RESTART-001", "--config", write(join(folder(), "assay.yaml"), "limits: { storage: 64M }")];
  });

  test("is tied to its commit, and what it unpacks neither counts nor piles up", async () => {
    const done = await run(official, "--commit", COMMIT.slice(0, 8), ...flags);
    expectPass(done);
    expect(done.json.source.commit).toBe(COMMIT);
    const found = readFileSync(join(done.cwd, "out/server.log"), "utf8").match(/^found: .*/gm);
    expect(found).toEqual(["found: []", 'found: ["_MEI-of-a-scenario"]']);
  });

  test("is not tied to the commit of its base image", async () => {
    const done = await run(official, "--commit", BASE_COMMIT, ...flags);
    expectBlocked(done, "revision-mismatch", new RegExp(`variable OPENHANDS_BUILD_GIT_SHA is ${COMMIT}`));
  });

  test("fails if it unpacks far more than the recipe allows", async () => {
    const bundle = JSON.parse(smallBundle());
    bundle.manifest.launch.unpacks.maxBytes = 2 ** 20;
    const done = await run(
      official,
      "--bundle",
      write(join(folder(), "bundle.json"), JSON.stringify(bundle)),
      ...flags,
    );
    expect([done.json.result, done.stdout]).toEqual(["fail", expect.stringContaining("bytes in its storage")]);
  });
});
