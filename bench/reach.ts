/** The share of the real server's statements that the contract runs. */
import { writeFileSync } from "node:fs";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { summary } from "../reports/summary.ts";
import { row, scratch } from "./bench.ts";
import { InstallCopy, RELEASE, type Statement } from "./install-copy.ts";
import { Trace } from "./trace.ts";

const TARGET = 0.6;

export interface Reach {
  readonly verdict: Verdict;
  readonly trace: Trace;
  readonly statements: readonly Statement[];
  readonly reached: ReadonlySet<Statement>;
}

/** Plays the whole contract once. Throws unless it passes, since a run that stops early reaches less. */
export async function measureReach(copy: InstallCopy): Promise<Reach> {
  const out = scratch();
  const config = `${scratch()}.yaml`;
  writeFileSync(config, "limits: { log: 64M }\n");
  const verdict = await copy.traced(() => copy.play(["--config", config], out));
  if (verdict.result !== "pass")
    throw new Error(`The run to measure is no pass: ${summary(verdict)} ${verdict.blockers[0]?.reason ?? ""}`);

  const trace = await Trace.read(out);
  const statements = copy.statements();
  return { verdict, trace, statements, reached: new Set(statements.filter((each) => trace.hasRun(each))) };
}

export function reportReach({ statements, reached }: Reach): void {
  const shareOf = (some: readonly Statement[]): string => {
    const { length } = some.filter((each) => reached.has(each));
    return `${Math.round((100 * length) / some.length)}% (${length} of ${some.length})`;
  };
  const work = `Statements reached in the functions of \`agent_server\` ${RELEASE}`;
  row(work, shareOf(statements), `${100 * TARGET}%`, reached.size >= TARGET * statements.length);
  for (const file of new Set(statements.map((each) => each.file))) {
    row(`\`${file}\``, shareOf(statements.filter((each) => each.file === file)));
  }
}

export async function reach(): Promise<void> {
  reportReach(await measureReach(await InstallCopy.make()));
}
