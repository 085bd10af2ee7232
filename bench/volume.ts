/** Many frames, and large evidence. */
import { cpSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FILES } from "../evidence-schema/files.ts";
import { built } from "../platform/places.ts";
import { quote } from "../platform/shell.ts";
import { referenceOf } from "../tools/contract/folder.ts";
import { assay, row, scratch, withServer } from "./bench.ts";
import { medians, meter } from "./meter.ts";

const FRAMES = 200_000;
const K6 = ["k6", "run", "--quiet", "--no-usage-report", "--address="];

/** Both are timed from command to result. assay's time has the start of the server in it, and k6's does not. */
export async function frames(): Promise<void> {
  const contract = built("../bench/frames");
  const bundle = scratch();
  const argv = [process.execPath, join(await referenceOf(contract), "main.mjs")];
  await assay(["pack", contract, "--out", bundle]);
  const timeOfOurs = async (): Promise<number> => {
    const out = scratch();
    const command = `exec ${argv.map(quote).join(" ")}`;
    const { seconds } = await assay(["run", "--bundle", bundle, "--command", command, "--no-sandbox", "--out", out]);
    rmSync(out, { recursive: true });
    return seconds;
  };
  const timeOfK6 = (env: object) => (): Promise<number> =>
    withServer(
      (port) => ({ argv, env: { PORT: String(port) } }),
      async (port) => (await meter([...K6, join(contract, "k6.js")], { env: { ...env, PORT: port } })).seconds,
    );
  const [ours = 0, checking = 0, plain = 0] = await medians(5, timeOfOurs, timeOfK6({}), timeOfK6({ PLAIN: "yes" }));
  const rateOf = (seconds: number): string => `${Math.round(FRAMES / seconds / 1000)},000`;
  const beside = (theirs: number): string =>
    `${(theirs / ours).toFixed(2)} times (${rateOf(ours)} against ${rateOf(theirs)} a second)`;
  row(
    "200,000 frames recorded, signed and judged, beside k6 with `check`",
    beside(checking),
    "1.5 times",
    checking >= 1.5 * ours,
  );
  row("The same, beside k6 with a bare comparison", beside(plain), "1.5 times", plain >= 1.5 * ours);
}

async function tenfoldBundle(): Promise<string> {
  const folder = scratch();
  const bundle = scratch();
  for (const part of ["contracts/agent-server", "contracts/kit", "bench/tenfold.ts"])
    cpSync(built(`../${part}`), join(folder, part), { recursive: true });
  writeFileSync(join(folder, "index.ts"), 'export { default } from "./bench/tenfold.ts";');
  await assay(["pack", folder, "--out", bundle]);
  return bundle;
}

export async function judging(): Promise<void> {
  const usual = scratch();
  const large = scratch();
  await assay(["run", "--sandbox", "--out", usual]);
  const making = await assay(["run", "--sandbox", "--bundle", await tenfoldBundle(), "--out", large], {
    watched: true,
  });
  const command = (out: string): string[] => ["judge", out, "--trust", join(out, FILES.ownerKey)];
  const timeOf = (out: string) => async (): Promise<number> => (await assay(command(out))).seconds;
  const [once = 0, tenfold = 0] = await medians(3, timeOf(usual), timeOf(large));
  const [small, big] = [usual, large].map((out) => Math.round(statSync(join(out, FILES.record)).size / 1e6));
  const figure = `${(tenfold / once).toFixed(1)} times the time (${tenfold.toFixed(1)} s against ${once.toFixed(1)} s)`;
  row(`Judging a record of ${big} MB, beside the usual ${small} MB`, figure, "at most 11 times", tenfold <= 11 * once);
  const { memory } = await assay(command(large), { watched: true });
  row("The judge's memory for it", `${memory.toFixed(0)} MB`, "under 300 MB", memory < 300);
  row(
    "The most in any process of the run that made it",
    `${making.memory.toFixed(0)} MB`,
    "under 300 MB",
    making.memory < 300,
  );
}
