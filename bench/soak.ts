/** The same run again and again, on one home and one temporary folder. */
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { procFile, trees } from "../controller/hosting/processes.ts";
import { Verdict } from "../evidence-schema/verdict.ts";
import { assay, row, scratch } from "./bench.ts";

const RUNS = 200;
const MEANT_TO_STAY =
  /^(attempts\/\d+\.dsse\.json|bundles\/\w+\.json|runs\/[\w-]+(\/evidence\.tar\.gz)?|attempts|bundles|leases|runs)$/;

/** The inodes of the machine's listening sockets. */
function listening(): string[] {
  const rows = ["tcp", "tcp6"].flatMap((table) => readFileSync(`/proc/net/${table}`, "utf8").split("\n"));
  return rows
    .map((line) => line.trim().split(/\s+/))
    .flatMap((fields) => (fields[3] === "0A" ? (fields[9] ?? []) : []));
}

export async function soak(): Promise<void> {
  const env = { ASSAY_HOME: scratch(), TMPDIR: scratch() };
  mkdirSync(env.TMPDIR);
  const processesBefore = trees(() => true);
  const portsBefore = listening();
  const verdicts = new Set<string>();
  for (let run = 0; run < RUNS; run += 1) {
    const out = scratch();
    const { stdout } = await assay(["run", "--json", "--out", out], { env });
    verdicts.add(JSON.stringify(Verdict.parse(JSON.parse(stdout)).scenarios));
    rmSync(out, { recursive: true });
  }
  // A kernel thread has no command line.
  const processes = trees(() => true).filter((pid) => !processesBefore.includes(pid) && procFile(pid, "cmdline"));
  const ports = listening().filter((inode) => !portsBefore.includes(inode));
  const kept = readdirSync(env.ASSAY_HOME, { recursive: true, encoding: "utf8" }).filter(
    (path) => !MEANT_TO_STAY.test(path),
  );
  const files = [...readdirSync(env.TMPDIR), ...kept];
  const left = [
    ...processes.map((pid) => procFile(pid, "cmdline")),
    ...ports.map((inode) => `socket ${inode}`),
    ...files,
  ];
  const figure = `distinct verdicts: ${verdicts.size}; processes, ports and files left: ${left.join(", ") || "none"}`;
  row(`${RUNS} full runs on the reference server`, figure, "one, and none", verdicts.size === 1 && left.length === 0);
}
