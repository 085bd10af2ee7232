/** The text of the notices that the webhook gets. */
import { ADVICE, type Cause } from "../evidence-schema/blocked.ts";
import type { Approval, Gap } from "../evidence-schema/statements.ts";
import type { Commits } from "../github/repository.ts";
import { changeLine } from "../reports/behaviour.ts";
import { clip, count, plain } from "../reports/text.ts";
import { ruleLine } from "./comparison-text.ts";
import type { Day } from "./days.ts";

const MAX_LISTED = 15;
const MAX_LINE_LENGTH = 400;

const STATE = { pass: "passes", fail: "fails", flaky: "is flaky", blocked: "is blocked" } as const;

function shortList(lines: readonly string[], total = lines.length): string[] {
  const listed = lines.slice(0, MAX_LISTED);
  return total > MAX_LISTED ? [...listed, `  and ${total - MAX_LISTED} more`] : listed;
}

function changesSince({ day, comparison }: NonNullable<Day["sinceEarlier"]>): string[] {
  const { regressions, mended, behaviour = [] } = comparison;
  const lines = [
    ...shortList(regressions.map((rule) => `  newly fails: ${ruleLine(rule)}`)),
    ...shortList(mended.map((rule) => `  newly mended: ${rule.id}`)),
    ...shortList(behaviour.map((change) => `  changed: ${changeLine(change)}`)),
  ];
  return lines.length > 0 ? [`Since ${day}:`, ...lines] : [];
}

/** `wasAiling` says that the day before did not pass. */
export function dayNotice(
  repository: string,
  { day, result, causes, failed, run, sinceEarlier }: Day,
  commit: string | undefined,
  sinceLastPass: Commits | undefined,
  reportUrl: string | undefined,
  wasAiling = true,
): string {
  const state = result === "pass" && wasAiling ? "has recovered, and passes" : STATE[result];
  const atCommit = commit ? ` at ${commit.slice(0, 10)}` : "";
  const inRun = run ? ` Run ${run}.` : "";
  const lines = [
    `assay, ${day}: ${repository} ${state}${atCommit}.${inRun}`,
    ...shortList(failed.map((rule) => `  failed: ${rule}`)),
    ...shortList(causes.map(({ code, reason }) => `  ${code}: ${reason}`)),
  ];
  if (causes[0]) lines.push(`What to do: ${ADVICE[causes[0].code]}`);
  if (sinceEarlier) lines.push(...changesSince(sinceEarlier));
  if (reportUrl) lines.push(`Report: ${reportUrl}`);
  if (sinceLastPass) {
    const { latest, total } = sinceLastPass;
    const commits = latest.map(({ sha, subject }) => `  ${sha.slice(0, 10)} ${subject}`);
    lines.push(`${count(total, "commit")} since the last pass`, ...shortList(commits, total));
  }
  return lines.map((line) => clip(plain(line), MAX_LINE_LENGTH)).join("\n");
}

export function expiryNotice({ version, repository, notAfter }: Approval): string {
  return `assay: approval ${version} of ${repository} holds only until ${notAfter}. Approve again, and activate it.`;
}

export function diskNotice(freeBytes: number): string {
  return `assay: the controller has only ${(freeBytes / 2 ** 30).toFixed(1)} GiB of disk left.`;
}

export function gitHubNotice({ reason }: Cause): string {
  return `assay cannot post to GitHub: ${plain(reason)}`;
}

export function silenceNotice(since: number, { reason }: Cause): string {
  return `assay: the controller has not answered since ${new Date(since).toISOString()}, so no new result is posted. ${plain(reason)}`;
}

export function haltNotice({ code, reason }: Cause): string {
  return `assay posts no new result: ${plain(reason)}\nWhat to do: ${ADVICE[code]}`;
}

export function gapNotice({ at, reason }: Gap): string {
  return `assay: at ${at} the owner accepted that the attempt log has lost entries: ${plain(reason)}`;
}

export function blockedEntryNotice(pull: number, title: string): string {
  return `assay: the merge queue waits for pull request ${pull}. ${plain(title)}. If that lasts, its check says what to do.`;
}
