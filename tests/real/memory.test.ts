import { mkdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Configuration } from "../../dist/evidence-schema/configuration.js";
import { diagnoseMemory } from "../../dist/tools/doctor/memory.js";
import { assay, folder, write } from "../support/cli.ts";

test("the doctor says that a cgroup has less memory than the lanes may use, and still passes", async () => {
  // Only this one command sees the made-up limit, in a mount namespace of its own.
  const cgroups = folder();
  mkdirSync(join(cgroups, "memory"));
  const isVersion1 = readFileSync("/proc/self/cgroup", "utf8").includes(":memory:");
  write(join(cgroups, isVersion1 ? "memory/memory.limit_in_bytes" : "memory.max"), `${2 ** 30}\n`);
  const mount = 'mount --bind "$0" /sys/fs/cgroup && exec "$@"';
  const prefix = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, cgroups];
  const { status, json } = await assay(["doctor", "--json"], { prefix });
  const needed = 4 * Math.min(availableParallelism(), 4) + 1;
  expect(json.checks.find(({ name }) => name === "memory")).toMatchObject({
    result: "unchecked",
    detail: expect.stringMatching(`^the cgroup \\S+ has 1 GiB, and 1 run with \\d lanes? may use ${needed} GiB`),
    fix: expect.stringContaining("limits.memory"),
  });
  expect(status).toBe(0);
});

test("each further run at once needs memory of its own", () => {
  const configuration = Configuration.parse({ limits: { memory: "512M" } });
  expect(diagnoseMemory(configuration, 1, 1).result).toBe("ok");
  expect(diagnoseMemory(configuration, 10_000, 2)).toMatchObject({
    result: "unchecked",
    detail: expect.stringContaining("10000 runs with 2 lanes may use 20000 GiB"),
  });
});
