import type { Command } from "commander";
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import { rulesOf } from "../../evidence-schema/manifest.ts";
import type { Result } from "../../evidence-schema/verdict.ts";
import { Progress } from "../../reports/progress.ts";
import { clip } from "../../reports/text.ts";
import { ReleaseName } from "../../service/api/formats.ts";
import { type Found, lineOf, search } from "../../tools/bisect/search.ts";
import { commandLine } from "../../tools/report/rerun.ts";
import { run } from "../../tools/run/run.ts";
import { type ContractOptions, contractOption } from "../flags/contract.ts";
import { authorityOf } from "../flags/run.ts";
import { gitLocation, gitRef, nonEmpty, positive } from "../flags/values.ts";
import { EXIT, print, printJson } from "../output.ts";

interface Options extends ContractOptions {
  readonly from: string;
  readonly to: string;
  readonly git?: string;
  readonly config?: string;
  readonly repeat?: number;
  readonly sandbox: boolean;
  readonly json?: boolean;
}

interface Step {
  readonly revision: string;
  readonly result: Result;
  readonly reason: string | undefined;
  readonly evidence: string | undefined;
}

function lines(id: string, { first, last, before, after, skipped }: Found, steps: readonly Step[]): string[] {
  if (after === "blocked") return [`${id} could not be judged at two places, so there is nothing to compare.`];
  if (!first && skipped.length > 0)
    return [`${id} gives ${before} at the outermost that could be judged. These were blocked: ${skipped.join(", ")}`];
  if (!first) return [`${id} gives ${before} at both ends.`];
  const [a, b] = [last, first].map((end) => steps.findLast(({ revision }) => revision === end)?.evidence ?? "");
  return [
    `${first} is the first at which ${id} gives ${after}. At ${last} it gives ${before}.`,
    ...(skipped.length > 0 ? [`The change may have come sooner, since these were blocked: ${skipped.join(", ")}`] : []),
    `Compare them: ${commandLine("diff", a ?? "", b ?? "")}`,
  ];
}

async function bisect(id: string, options: Options, interrupt: AbortSignal): Promise<void> {
  const { git, from, to, repeat = 1, sandbox: sandboxed } = options;
  if (!git && ![from, to].every((end) => ReleaseName.safeParse(end).success))
    throw new UsageError("--from and --to are versions such as 1.58.2. For commits, add --git.");
  const only = [id.split("/")[0] ?? ""];
  const authority = await authorityOf({ ...options, only }, sandboxed);
  const own = rulesOf(authority.manifest).flatMap((rule) => (rule.id.startsWith(`${only[0]}/`) ? rule.id : []));
  if (!own.includes(id)) throw new UsageError(`There is no rule ${id}. That scenario has: ${own.join(", ")}`);

  const progress = new Progress(process.stderr);
  const steps: Step[] = [];
  const once = async (revision: string): Promise<Result> => {
    const candidate = git
      ? ({ kind: "git", location: git, ref: revision } as const)
      : ({ kind: "release", version: revision } as const);
    progress.say(`Trying ${revision}`);
    const { verdict, out } = await run({ authority, candidate, sandboxed, say: () => {}, interrupt });
    const [blocker] = verdict.blockers;
    // Neither a signal nor a fault of this machine is a reason to try the next one.
    if (blocker && (interrupt.aborted || !out)) throw new Blocked(blocker.code, blocker.reason);
    const rule = verdict.scenarios.flatMap(({ rules }) => rules).find((each) => each.id === id);
    const [result, reason] = blocker || !rule ? (["blocked", blocker?.reason] as const) : [rule.result, rule.reason];
    steps.push({ revision, result, reason, evidence: out });
    progress.say(`${revision}: ${result}${reason ? `, ${clip(reason, 200)}` : ""}`);
    return result;
  };
  const tryAt = async (revision: string, left = repeat): Promise<Result> => {
    const result = await once(revision);
    return result === "pass" && left > 1 ? tryAt(revision, left - 1) : result;
  };
  const scope = { id: `bisect-${process.pid}`, signal: interrupt };
  const found = await lineOf(scope, authority.manifest.launch, git, from, to)
    .then((line) => search(line, tryAt))
    .finally(() => progress.stop());
  if (options.json) printJson({ rule: id, ...found, steps });
  else print("", ...lines(id, found, steps));
  process.exitCode = found.first ? EXIT.pass : found.skipped.length > 0 ? EXIT.blocked : EXIT.fail;
}

export function define(command: Command, interrupt: AbortSignal): void {
  command
    .argument("<RULE_ID>", "such as WS-REPLAY-001/live-order")
    .requiredOption("--from <A>", "the older release, or with --git the older commit", gitRef)
    .requiredOption("--to <B>", "the newer one", gitRef)
    .option("--git <URL_OR_PATH>", "search this repository's commits, along first parents", gitLocation)
    .option("--repeat <TIMES>", "for a race: a rule passes only if it does so this often (default: 1)", positive)
    .addOption(contractOption(command))
    .option("--bundle <FILE>", "from `assay pack` (default: the built-in one)", nonEmpty)
    .option("--config <FILE>", "the configuration, in YAML", nonEmpty)
    .option("--no-sandbox", "run each candidate unconfined, with your rights")
    .option("--json", "print one JSON object")
    .action((id: string, options: Options) => bisect(id, options, interrupt));
}
