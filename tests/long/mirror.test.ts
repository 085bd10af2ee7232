/** Builds on a machine whose package index is not the one that a commit was locked with. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { assay, expectBlocked, expectPass, folder, QUICK } from "../support/cli.ts";
import { startIndex, wheel } from "../support/package-index.ts";
import { referenceScript, tinyRepository } from "../support/repositories.ts";

const LOCKED = wheel("dependency", "1");
const OTHERS = [wheel("dependency", "2"), wheel("build-tool", "1"), wheel("openhands-agent-server", "1")];
let [original, repository] = [];

async function mirrorOf(wheels) {
  const mirror = await startIndex(wheels);
  onTestFinished(mirror.close);
  return mirror;
}

function run(index, flags, env = {}) {
  const own = { UV_DEFAULT_INDEX: index, UV_CACHE_DIR: folder(), ASSAY_CACHE: folder() };
  return assay(["run", ...flags, ...QUICK, "--out", "out", "--json"], { env: { ...own, ...env } });
}
const commitFlags = () => ["--git", repository.root, "--commit", "main"];
const logOf = ({ cwd }, name) => readFileSync(join(cwd, "out", name), "utf8");

beforeAll(async () => {
  original = await startIndex([LOCKED]);
  const script = `import os, sys, urllib.request
if "--port" in sys.argv:
    import dependency
    print("dependency", dependency.VERSION, flush=True)
elif "HTTP_PROXY" in os.environ:
    try: urllib.request.urlopen("${original.url}/dependency/")
    except OSError as error: print(error)
${referenceScript()}`;
  const project = `[project]
name = "openhands-agent-server"
version = "1"
requires-python = ">=3.12"
dependencies = ["dependency"]
[build-system]
requires = ["build-tool"]
build-backend = "backend"
backend-path = ["."]
`;
  vi.stubEnv("UV_DEFAULT_INDEX", original.url);
  const settings = `[[index]]\nurl = "${original.url}"\n`;
  repository = await tinyRepository(script, { "openhands-agent-server/pyproject.toml": project, "uv.toml": settings });
  vi.unstubAllEnvs();
  expect(readFileSync(join(repository.root, "uv.lock"), "utf8")).toContain(`url = "http://${original.host}/files/`);
  original.asked.length = 0;
});
afterAll(() => original.close());

test("a commit gets its locked versions from the mirror, and cannot reach the lock's own host", async () => {
  const done = await run((await mirrorOf([LOCKED, ...OTHERS])).url, commitFlags());
  expectPass(done);
  expect(logOf(done, "server.log")).toMatch(/^HTTP Error 403: Forbidden\ndependency 1\n/);
  expect(original.asked).toEqual([]);
});

test("a mirror's file that the lock does not have is refused", async () => {
  const done = await run((await mirrorOf([wheel("dependency", "1", "# changed"), ...OTHERS])).url, commitFlags());
  expectBlocked(done, "build-failed");
  expect(logOf(done, "build.log")).toContain("Hash mismatch");
});

test("the way to the mirror leads through this machine's proxy", async () => {
  const proxy = await mirrorOf([LOCKED, ...OTHERS]);
  const address = `http://user:secret@${proxy.host}`;
  const env = { HTTP_PROXY: address, http_proxy: address, NO_PROXY: "", no_proxy: "" };
  expectPass(await run("http://mirror.test/simple", commitFlags(), env));
  const download = { url: `http://mirror.test/files/${LOCKED.filename}`, password: `Basic ${btoa("user:secret")}` };
  expect(proxy.asked).toContainEqual(download);
});

test("a build without the sandbox uses the mirror too, and the lock's host for what the mirror lacks", async () => {
  const downloads = () => original.asked.filter(({ url }) => url.startsWith("/files/"));
  expectPass(await run((await mirrorOf([LOCKED, ...OTHERS])).url, [...commitFlags(), "--no-sandbox"]));
  expect(downloads()).toEqual([]);
  expectPass(await run((await mirrorOf(OTHERS)).url, [...commitFlags(), "--no-sandbox"]));
  expect(downloads()).not.toEqual([]);
});

test("a release is blocked with its cause if the mirror lacks the upload times, of the server or of another package", async () => {
  const [server, ...others] = ["agent-server", "sdk", "tools"].map((name) => wheel(`openhands-${name}`, "1"));
  const release = async (wheels) => run((await mirrorOf(wheels)).url, ["--release", "1"]);
  expectBlocked(await release([server, ...others]), "fetch-failed", /gives no upload times/);
  const dated = { ...server, uploaded: "2026-01-01T00:00:00Z" };
  expectBlocked(await release([dated, ...others]), "build-failed", /gives no upload times/);
});
