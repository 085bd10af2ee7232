/** The text of the check runs. All that a candidate can have written stands in a code block, and never begins a line. */
import { ADVICE, type Cause } from "../evidence-schema/blocked.ts";
import type { RuleVerdict } from "../evidence-schema/verdict.ts";
import { clip, count, plain } from "../reports/text.ts";
import type { Day } from "./days.ts";
import type { Check } from "./repository.ts";
import type { Standing, Weighed } from "./standing.ts";

/** The commit's verdict, and the day's. They are apart so that a bad day cannot erase a verdict. */
export const VERDICT_CHECK = "assay";
export const DAILY_CHECK = "assay daily";

const CONCLUSIONS = { pass: "success", fail: "failure", flaky: "failure", blocked: "action_required" } as const;

/** GitHub takes 65,535 bytes. A summary has at most four lists, and little else. */
const LIST_BYTES = 15_000;

type Row = readonly [label: string, text: string | undefined];

function block(...rows: Row[]): string {
  const lines = rows.flatMap(([label, text]) => (text ? [`${label.padEnd(14)} ${clip(plain(text), 400)}`] : []));
  return ["```text", ...lines, "```"].join("\n");
}

function list(heading: string, blocks: readonly string[]): string[] {
  let room = LIST_BYTES;
  const shown = blocks.filter((each) => {
    room -= Buffer.byteLength(each) + 2;
    return room > 0;
  });
  const more = blocks.length - shown.length;
  return blocks.length === 0 ? [] : [`### ${heading}`, ...shown, ...(more > 0 ? [`And ${more} more.`] : [])];
}

function causeBlock({ code, reason }: Cause): string {
  return block([code, reason], ["what to do", ADVICE[code]]);
}

function ruleBlock({ id, promise, expected, found }: RuleVerdict): string {
  return block(["rule", id], ["promise", promise], ["expected", expected], ["found", found]);
}

function attemptBlock({ logged, verdict, failed, waiver }: Weighed): string {
  const result = [verdict.result, ...new Set(verdict.blockers.map(({ code }) => code))].join(", ");
  return block(["run", logged.run], ["result", result], ["failed", failed.join(", ")], ["waived", waiver?.reason]);
}

/** Where a reader gets the evidence: a command for a run, and a page if there is one. */
export interface Whereabouts {
  fetch(run: string): string;
  readonly url?: string | undefined;
}

export function verdictCheck({ commit, result, causes, shown, attempts }: Standing, where: Whereabouts): Check {
  const { verdict, logged, archive } = shown;
  const rules = verdict.scenarios.flatMap((scenario) => scenario.rules);
  const required = rules.filter(({ status }) => status === "required");
  const failing = required.filter((rule) => rule.result === "fail");
  const proposed = rules.filter((rule) => rule.status === "proposed" && rule.result === "fail").length;
  const kills = attempts.filter((each) => each.verdict.blockers.some(({ code }) => code === "memory-cap")).length;
  const title = {
    pass: `Pass: all ${required.length} required rules hold`,
    fail: `Fail: ${failing.length} of ${required.length} required rules failed`,
    flaky: "Flaky: it passed, but the same source has failed too",
    blocked: `Blocked: ${causes[0]?.code}`,
  }[result];
  const finding = `**Finding:** the memory cap has ended ${kills} runs of this source. It needs more memory than is approved.`;
  const summary = [
    ...(result === "blocked" ? ["This is neither a pass nor a fail."] : []),
    ...(kills > 1 ? [finding] : []),
    ...list("Why", causes.map(causeBlock)),
    ...list("Failing rules", failing.map(ruleBlock)),
    ...(rules.length > 0 ? [`${count(proposed, "proposed rule")} failed without counting.`] : []),
    ...list("Attempts at this source tree", attempts.length > 1 ? attempts.map(attemptBlock).reverse() : []),
    "### Evidence",
    block(
      ["run", logged.run],
      ["where", where.url ?? where.fetch(logged.run)],
      ["sha256", archive],
      ["tree", verdict.source?.kind === "git" ? verdict.source.tree : undefined],
      ["artifact", verdict.candidate?.artifact ?? undefined],
      ...(["approval", "bundle", "configuration", "seal"] as const).map((name): Row => [name, verdict[name]]),
    ),
  ];
  return {
    name: VERDICT_CHECK,
    head_sha: commit,
    external_id: "verdict",
    conclusion: CONCLUSIONS[result],
    details_url: where.url,
    output: {
      title: `${title}${kills > 1 ? " (over the memory cap again and again)" : ""}`,
      summary: summary.join("\n\n"),
    },
  };
}

export function dailyCheck({ day, result, causes, run }: Day, commit: string, where: Whereabouts): Check {
  const summary = [
    `This is how the day's run went. The commit's own verdict, if it has one, is in the check "${VERDICT_CHECK}".`,
    ...list("Why", causes.map(causeBlock)),
    ...(run ? [block(["run", run], ["evidence", where.url ?? where.fetch(run)])] : []),
  ];
  return {
    name: DAILY_CHECK,
    head_sha: commit,
    external_id: `day ${day}`,
    conclusion: CONCLUSIONS[result],
    details_url: where.url,
    output: {
      title: `${day}: ${result}${result === "blocked" ? ` (${causes[0]?.code})` : ""}`,
      summary: summary.join("\n\n"),
    },
  };
}
