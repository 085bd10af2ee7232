/** A controller's machine is lost. The operator and the owner follow the manual, and nothing else. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { folder } from "../support/cli.ts";
import { until } from "../support/deployment.ts";
import { blocksOf, commandsIn } from "../support/manual.ts";
import { BROKEN, runningHost } from "../support/set-up.ts";

test("after a backup from before the last runs is restored, merges flow again, and a lost failure stays red", async () => {
  const it = await runningHost();
  onTestFinished(it.close);
  const BACKUP = join(folder(), "backup");
  const commands = blocksOf("docs/operating.md").flatMap(({ text }) => commandsIn(text));
  async function follow(machine, start, more = "") {
    const { command, status } = commands.findLast((each) => each.command.startsWith(start));
    const done = await it.on(machine, command + more, { BACKUP }).done;
    expect(done.status, done.stdout + done.stderr).toBe(status);
    return done.stdout;
  }

  // The backup is made in the middle of a run.
  const first = it.people.open({ "a.txt": "" });
  await it.parts.controller.says("Playing");
  await follow("controller", "assay backup");
  await it.land(first);
  const [bad, waiting] = [it.people.open(BROKEN), it.people.open({ "b.txt": "" })];
  await it.becomes(bad.head, "failure");
  await it.becomes(waiting.head, "success");

  it.parts.controller.child.kill();
  await it.parts.controller.done;
  for (const lost of [it.homes.controller, join(it.cwd, "controller/keys")]) rmSync(lost, { recursive: true });
  await it.land(waiting, async (entry) => {
    await follow("controller", "assay restore", " --settings-to .");
    await it.start("controller");
    await until(async () => (await it.operator.state()).publisher?.code).toBe("log-invalid");
    expect(await follow("owner", "assay status")).toContain("assay waive --gap");
    expect([it.check(entry).conclusion, it.hub.notices.at(-1).text]).toEqual([
      undefined,
      expect.stringContaining("--gap"),
    ]);
    await follow("owner", "assay waive --gap");
  });

  await it.land(it.people.open({ "c.txt": "" }));
  await it.becomes(bad.head, "failure");
  expect((await it.on("owner", "assay status").done).stdout).toMatch(/Gap in the log +accepted on .*The disk died/);
});
