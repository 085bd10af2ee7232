/** The command line, as people type it. */
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { uncommittedWarning } from "../../dist/tools/run/uncommitted.js";
import { ASSAY, assay, CHECKOUT, expectBlocked, expectPass, folder, launch, QUICK, write } from "../support/cli.ts";
import { commit, git } from "../support/repositories.ts";

test("the help lists every command once, the everyday ones first", async () => {
  const { stdout } = await assay(["--help"]);
  const listed = [...stdout.matchAll(/^ {2}([a-z]+) {2,}/gm)].map(([, name]) => name);
  const commands = readdirSync(join(CHECKOUT, "bin/commands")).map((file) => file.replace(".ts", ""));
  expect(listed.toSorted()).toEqual(commands.sort());
  expect(stdout).toMatch(/\nEvery day:\n {2}run /);
});

test.for([
  [["run", "--only", "WS-REPLY-001"], "WS-REPLAY-001"],
  [["run", "--fault", "legacy-drop-event"], "legacy-drops-event"],
  [["run", "--require", "WS-REPLAY-001/live-ordre"], "WS-REPLAY-001/live-order"],
  [["bisect", "WS-REPLAY-001/liveorder", "--from", "1", "--to", "2"], "WS-REPLAY-001/live-order"],
])("a typo in %j gets the nearest names, on one line", async ([args, meant]) => {
  const { status, stderr } = await assay(args);
  expect([status, stderr.trim().split("\n").length]).toEqual([64, 1]);
  expect(stderr).toContain(`The nearest: ${meant},`);
});

test("the faults can be listed, all or for some scenarios", async () => {
  const all = (await assay(["rules", "--faults", "--json"])).json.faults;
  const some = (await assay(["rules", "--faults", "--json", ...QUICK])).json.faults;
  expect(Object.keys(all)).toEqual(expect.arrayContaining(["title-not-saved", "legacy-drops-event", "gzip-bomb"]));
  expect([some["legacy-drops-event"], some["title-not-saved"]]).toEqual([all["legacy-drops-event"], undefined]);
});

test("~ is the home folder, also after = and in ASSAY_HOME", async () => {
  const env = { HOME: folder(), ASSAY_HOME: "~/state" };
  const run = await assay(["run", "--out=~/o", "--json", ...QUICK], { env });
  expectPass(run);
  expect([readdirSync(env.HOME).sort(), readdirSync(run.cwd)]).toEqual([["o", "state"], []]);
  expect(await assay(["run", "--out=~nobody/o"])).toMatchObject({ status: 64, stderr: expect.stringContaining("./") });
});

test("a home folder that cannot be written blocks, and names the variable", async () => {
  const HOME = folder();
  chmodSync(HOME, 0o500);
  // Root may write anywhere, unless it gives up that capability.
  const prefix = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] : [];
  const env = { HOME, ASSAY_HOME: "", XDG_STATE_HOME: "" };
  expectBlocked(await assay(["run", "--json", ...QUICK], { env, prefix }), "folder-unwritable", /Set ASSAY_HOME/);
});

test("under npm, a printed command names the launcher by its path, and runs as it is", async () => {
  const env = { npm_execpath: "npm-cli.js" };
  const { json, cwd } = await assay(["run", "--fault", "legacy-drops-event", "--json", ...QUICK], { env });
  const rerun = json.rerun["LEGACY-EVENTS-001"];
  expect(rerun).toBe(`node ${ASSAY} run --fault legacy-drops-event --only LEGACY-EVENTS-001`);
  expect((await launch(["sh", "-c", rerun], { cwd }).done).status).toBe(1);
  const grep = ["grep", "-lE", "npx +assay", "--", ".", ":!tests"];
  expect(() => execFileSync("git", grep, { cwd: CHECKOUT })).toThrow(expect.objectContaining({ status: 1 }));
});

test("uncommitted changes to the checked-out commit get a warning, and run nothing of the repository's", async () => {
  const location = folder();
  write(join(location, "server.py"), "old");
  write(join(location, ".gitattributes"), "* filter=spy");
  const older = commit(location);
  write(join(location, "other.py"), "");
  commit(location);
  const marker = join(folder(), "ran");
  for (const setting of ["filter.spy.clean", "core.fsmonitor"]) git(location, "config", setting, `touch ${marker}`);
  const warningAt = (ref) => uncommittedWarning({ kind: "git", location, ref });

  expect(await warningAt("HEAD")).toBeUndefined();
  write(join(location, "server.py"), "new");
  expect(await warningAt("HEAD")).toContain("uncommitted changes (server.py)");
  expect([await warningAt(older), existsSync(marker)]).toEqual([undefined, false]);

  const { stderr } = await assay([
    "run",
    "--git",
    location,
    "--commit",
    "HEAD",
    "--config",
    write(join(folder(), "c.yaml"), "disk: { build: 900T }"),
  ]);
  expect(stderr).toContain("They are NOT tested");
});
