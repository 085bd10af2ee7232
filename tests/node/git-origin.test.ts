/** Real git against the provider's origin. */
import { once } from "node:events";
import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { redactor } from "../../dist/evidence-schema/content.js";
import { Peer } from "../../dist/evidence-schema/peers.js";
import { peerServer } from "../../dist/provider-stub/peers/peer.js";
import { Sites } from "../../dist/provider-stub/sites.js";
import { Witness } from "../../dist/provider-stub/witness.js";
import { folder, launch } from "../support/cli.ts";

const LARGE = "x".repeat(70_000);
const COMMITS = [
  {
    files: { "a.b": "1", "a/b": "2", a0: LARGE, "å/run.sh": { text: "", executable: true }, l: { link: "a/b" } },
    tag: "v1",
  },
  { files: { version: "two" } },
  { files: { version: "side" }, branch: "feature/side" },
  { files: { version: "three" }, message: "The third" },
];

async function origin(token) {
  const visits = [];
  const floods = [];
  const witness = new Witness("sites", (line) => visits.push(JSON.parse(line)));
  const sites = new Sites(
    witness,
    redactor({ "session-key": "made-up" }),
    { message: 10_000, witness: 100_000 },
    (detail) => floods.push(detail),
  );
  const serve = async (commits) =>
    sites.set({ scenario: "A-1", cue: "origin" }, await peerServer(Peer.parse({ kind: "git", token, commits })));
  await serve(COMMITS);
  const server = createServer((request, response) => sites.serve(request, response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const cwd = folder();
  const env = { GIT_TERMINAL_PROMPT: "0", GIT_CONFIG_GLOBAL: "/dev/null", no_proxy: "*" };
  const tryGit = (...args) => launch(["git", ...args], { cwd, env }).done;
  const git = async (...args) => {
    const { status, stdout, stderr } = await tryGit(...args);
    expect(status, stderr).toBe(0);
    return stdout.trim();
  };
  return {
    url: `http://127.0.0.1:${server.address().port}/sites/origin/owner/name.git`,
    cwd,
    git,
    tryGit,
    serve,
    visits,
    floods,
  };
}

test("a clone has each branch, tag, mode and link, and passes git's own check", async () => {
  const { url, cwd, git } = await origin();
  await git("clone", url, ".");
  await git("fsck", "--strict");
  expect(await git("log", "--format=%s")).toBe("The third\nCommit 2\nCommit 1");
  expect(await git("show", "origin/feature/side:version")).toBe("side");
  await git("checkout", "v1");
  expect([
    readFileSync(join(cwd, "a0"), "utf8"),
    readlinkSync(join(cwd, "l")),
    lstatSync(join(cwd, "å/run.sh")).mode & 0o100,
  ]).toEqual([LARGE, "a/b", 0o100]);
});

test("a shallow clone can be fetched into, and made whole", async () => {
  const { url, git, serve } = await origin();
  await git("clone", "--depth", "1", url, ".");
  expect(await git("rev-list", "--count", "HEAD")).toBe("1");
  await serve([...COMMITS, { files: { version: "four" } }]);
  await git("pull", "--ff-only");
  expect(await git("show", "HEAD:version")).toBe("four");
  await git("fetch", "--unshallow");
  expect(await git("rev-list", "--count", "HEAD")).toBe("4");
  await git("fsck");
});

test("a token is needed, and the witness says which visits had it; a push is refused", async () => {
  const { url, git, tryGit, visits } = await origin("made-up");
  expect((await tryGit("ls-remote", url)).status).not.toBe(0);
  await git("clone", url.replace("//", "//user:made-up@"), ".");
  expect(new Set(visits.map(({ token, status }) => `${token} ${status}`))).toEqual(new Set(["false 401", "true 200"]));
  expect(visits.at(-1).headers.text).toContain("Basic user:{{session-key}}");
  expect((await tryGit("push", "origin", "main:new")).stderr).toContain("403");
});

test("a request that the witness has no room for is a flood, and is not served", async () => {
  const { url, visits, floods } = await origin();
  const post = async (size) =>
    (await fetch(`${url}/other`, { method: "POST", body: "x".repeat(size) }).catch(() => ({}))).status;
  await post(10_001);
  expect([visits, floods]).toEqual([[], ["a request to a site over 10000 bytes"]]);
  while ((await post(10_000)) === 404);
  expect([visits.length, floods.at(-1)]).toEqual([10, "more than 100000 bytes of visits"]);
});

test.for([{ "../x": "" }, { ".git/config": "" }, { "a//b": "" }, { a: "", "a/b": "" }])(
  "the files %o are refused",
  (files) => {
    expect(Peer.safeParse({ kind: "git", commits: [{ files }] }).success).toBe(false);
  },
);
