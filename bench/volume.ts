/** Many frames, and large evidence. */
import { cpSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FILES } from "../evidence-schema/files.ts";
import { quote } from "../evidence-schema/shell.ts";
import { referenceOf } from "../runner/contract.ts";
import { built } from "../runner/places.ts";
import { assay, row, scratch, withServer } from "./bench.ts";
import { median, meter } from "./meter.ts";

const FRAMES = 200_000;

/** Both from command to result. assay's time has the start of the server in it, and k6's does not. */
export async function frames(): Promise<void> {
  const [contract, bundle] = [built("../bench/frames"), scratch()];
  const argv = [process.execPath, join(await referenceOf(contract), "main.mjs")];
  await assay(["pack", contract, "--out", bundle]);
  const ours = await median(async () => {
    const [out, command] = [scratch(), `exec ${argv.map(quote).join(" ")}`];
    const { seconds } = await assay(["run", "--bundle", bundle, "--command", command, "--no-sandbox", "--out", out]);
    rmSync(out, { recursive: true });
    return seconds;
  }, 5);
  const k6 = (port: number): string[] => [
    "k6",
    "run",
    "--quiet",
    "--no-usage-report",
    "--address=",
    "--env",
    `PORT=${port}`,
    join(contract, "k6.js"),
  ];
  const theirs = await withServer(
    (port) => ({ argv, env: { PORT: String(port) } }),
    (port) => median(async () => (await meter(k6(port))).seconds, 5),
  );
  const [rate, k6Rate] = [ours, theirs].map((seconds) => Math.round(FRAMES / seconds / 1000));
  const figure = `${(theirs / ours).toFixed(2)} times k6's rate (${rate},000 against ${k6Rate},000 a second)`;
  row("200,000 frames of 400 bytes: record, sign and judge", figure, "1.5 times", theirs >= 1.5 * ours);
}

async function tenfoldBundle(): Promise<string> {
  const [folder, bundle] = [scratch(), scratch()];
  for (const part of ["contracts/agent-server", "contracts/kit", "bench/tenfold.ts"])
    cpSync(built(`../${part}`), join(folder, part), { recursive: true });
  writeFileSync(join(folder, "index.ts"), 'export { default } from "./bench/tenfold.ts";');
  await assay(["pack", folder, "--out", bundle]);
  return bundle;
}

export async function judging(): Promise<void> {
  const [usual, large] = [scratch(), scratch()];
  await assay(["run", "--out", usual]);
  const making = await assay(["run", "--bundle", await tenfoldBundle(), "--out", large], { watched: true });
  const command = (out: string): string[] => ["judge", out, "--trust", join(out, FILES.ownerKey)];
  const timeOf = (out: string): Promise<number> => median(async () => (await assay(command(out))).seconds);
  const [once, tenfold] = [await timeOf(usual), await timeOf(large)];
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
