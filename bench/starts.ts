/** Runs of the contract, in starts of the real server. */
import { join } from "node:path";
import * as z from "zod";
import { SYSTEM_PATH } from "../controller/hosting/launcher.ts";
import { fill, fillAll } from "../evidence-schema/content.ts";
import { pythonOf } from "../evidence-schema/launch.ts";
import { parseBundle } from "../evidence-schema/manifest.ts";
import { Verdict } from "../evidence-schema/verdict.ts";
import { builtInBundle } from "../platform/bundle-store.ts";
import { assay, row, scratch, withServer } from "./bench.ts";
import { medians, type Reading } from "./meter.ts";

const RELEASE = ["--release", "1.58.2"];
const FIRST = ["WS-REPLAY-001", "WS-RESTART-001", "LEGACY-EVENTS-001"].flatMap((id) => ["--only", id]);

/** With the contract's own launch recipe, which makes the start shorter than the server's defaults would. */
export function bareStart(folder: string): Promise<number> {
  const { launch } = parseBundle(builtInBundle()).manifest;
  const command = (port: number): { argv: string[]; env: Record<string, string> } => {
    const values = { port: String(port), data: scratch(), storage: scratch(), "session-key": "a-key" };
    const env = {
      ...fillAll(launch.environment, values),
      HOME: values.data,
      PATH: SYSTEM_PATH,
      PYTHONDONTWRITEBYTECODE: "1",
    };
    return { argv: [join(folder, "bin/python"), ...pythonOf(launch).args.map((word) => fill(word, values))], env };
  };
  return withServer(command, async (_port, seconds) => seconds);
}

/** The folder of a release's install that can be started outside the sandbox. */
export async function unconfinedInstall(release: string): Promise<string> {
  const { stdout } = await assay(["build", "--release", release, "--no-sandbox", "--json"]);
  return z.object({ folder: z.string() }).parse(JSON.parse(stdout)).folder;
}

function run(flags: readonly string[], options?: Parameters<typeof assay>[1]): Promise<Reading> {
  return assay(["run", ...flags, "--json", "--out", scratch()], options);
}

function results({ stdout }: Reading): string[] {
  return Verdict.parse(JSON.parse(stdout)).scenarios.flatMap(({ rules }) =>
    rules.map(({ id, result }) => `${id} ${result}`),
  );
}

export async function starts(): Promise<void> {
  await assay(["build", ...RELEASE]);
  const folder = await unconfinedInstall("1.58.2");
  const timeOf = (flags: readonly string[]) => async (): Promise<number> => (await run(flags)).seconds;
  const [start = 0, first = 0, reference = 0] = await medians(
    3,
    () => bareStart(folder),
    timeOf([...RELEASE, ...FIRST]),
    timeOf([]),
  );
  row("One bare start of 1.58.2", `${start.toFixed(1)} s`);
  const inStarts = (work: string, seconds: number, most: number): void =>
    row(
      work,
      `${(seconds / start).toFixed(2)} starts (${seconds.toFixed(1)} s)`,
      `at most ${most}`,
      seconds <= most * start,
    );

  inStarts("The first three scenarios on 1.58.2", first, 2.5);
  const { seconds, cpu, ownCpu, memory } = await run(RELEASE, { watched: true });
  inStarts("The full contract on 1.58.2", seconds, 20);
  const share = `${((100 * ownCpu) / cpu).toFixed(1)}% (${ownCpu.toFixed(1)} of ${cpu.toFixed(0)} s), in at most ${memory.toFixed(0)} MB`;
  row("assay's own share of that run's CPU time", share, "under 5%", ownCpu < 0.05 * cpu);
  inStarts("The full contract on the reference server", reference, 1);
}

export async function oneJob(): Promise<void> {
  await assay(["build", ...RELEASE]);
  const usual = await run(RELEASE);
  const single = await run([...RELEASE, "--jobs", "1"]);
  const differing = results(single).filter((result) => !results(usual).includes(result));
  const figure = `${single.seconds.toFixed(0)} s against ${usual.seconds.toFixed(0)} s; rules that differ: ${differing.join(", ") || "none"}`;
  row("The full contract on 1.58.2 with `--jobs 1`", figure, "the same results", differing.length === 0);
}

/** With an empty cache of builds. A sandboxed build never has uv's cache. */
export async function cold(): Promise<void> {
  for (const [work, flags] of [
    ["The first three scenarios", FIRST],
    ["The full contract", []],
  ] as const) {
    const { seconds } = await run([...RELEASE, ...flags], { env: { ASSAY_CACHE: scratch() } });
    row(`${work} on 1.58.2, cold`, `${seconds.toFixed(0)} s`);
  }
}
