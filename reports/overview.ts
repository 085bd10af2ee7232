/** Words an overview as tables of text, for the terminal and for the service's page. */
import type { Job } from "../service/api/formats.ts";
import { CHANGE_STATES, type Overview } from "../service/api/overview.ts";
import { clip, count } from "./text.ts";

export interface Section {
  readonly title: string;
  readonly rows: readonly (readonly string[])[];
  /** A sentence under the rows. */
  readonly note?: string | undefined;
}

type Change = Overview["changes"][number];
type Rule = Overview["rules"][number];

const MARKS = { fail: "✗", "no-failure": "·", unknown: "?" } as const;

function inGibibytes(bytes: number): string {
  return `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

function span(ms: number): string {
  const minutes = Math.round(Math.abs(ms) / 60_000);
  if (minutes < 120) return count(minutes, "minute");
  return minutes < 2880 ? count(Math.round(minutes / 60), "hour") : count(Math.floor(minutes / 1440), "day");
}

function shortly(reasons: readonly string[]): string {
  const more = reasons.length > 2 ? `, and ${reasons.length - 2} more` : "";
  return `${reasons.slice(0, 2).join(", ")}${more}`;
}

function approvalText({ approval, at }: Overview): string {
  if (!approval) return "none";
  const left = Date.parse(approval.notAfter) - Date.parse(at);
  const when = left > 0 ? `expires in ${span(left)}` : `expired ${span(left)} ago`;
  return `${approval.version} for ${approval.repository}, ${when}, on ${approval.notAfter.slice(0, 10)}`;
}

function retentionText({ retention }: Overview): string {
  if (!retention) return "nothing is pruned";
  const limits = [retention.seconds && span(retention.seconds * 1000), retention.bytes && inGibibytes(retention.bytes)];
  return `evidence is kept for at most ${limits.filter(Boolean).join(" and ")}`;
}

function parts(overview: Overview): Section {
  const { service, disk, jobs, gaps, at } = overview;
  const rows = [
    ["Approval", approvalText(overview)],
    ["Disk", `${inGibibytes(disk.free)} free; ${retentionText(overview)}`],
  ];
  if (service) {
    const { workers, publisher } = service;
    const heard = publisher && `last heard from ${span(Date.parse(at) - Date.parse(publisher.at))} ago`;
    rows.push(["Publisher", heard ?? "not heard from since the service started"]);
    rows.push(["Workers", `${jobs.filter(({ state }) => state === "running").length} of ${workers} running a job`]);
  }
  for (const gap of gaps) rows.push(["Gap in the log", `accepted on ${gap.at.slice(0, 10)}: ${gap.reason}`]);
  return { title: "Set-up", rows };
}

function days({ days: all, schedule }: Overview): Section {
  const rows = all.map(({ day, result, commit = "", run = "", why }) => [
    day,
    result,
    commit.slice(0, 10),
    run,
    shortly(why),
  ]);
  return { title: `Days, from ${schedule.time} in ${schedule.zone}`, rows: rows.reverse() };
}

function changeRow({ pull, inMergeQueue, head, state, run = "", why }: Change): string[] {
  return [`#${pull}${inMergeQueue ? " in the merge queue" : ""}`, state, head.slice(0, 10), run, shortly(why)];
}

function changes({ changes: all }: Overview, limit: number): Section[] {
  if (all.length === 0) return [];
  const tally = CHANGE_STATES.map((state) => ({ state, amount: all.filter((each) => each.state === state).length }));
  const counts = tally.filter(({ amount }) => amount > 0).map(({ state, amount }) => `${amount} ${state}`);
  const held = all.filter(({ state }) => state === "held");
  const others = all.filter(({ state }) => state !== "held");
  const cut = (title: string, rows: string[][]): Section => {
    const note = rows.length > limit ? `And ${rows.length - limit} more: add --all.` : undefined;
    return { title, rows: rows.slice(0, limit), note };
  };
  const waiting = held.map(({ pull, head }) => [`#${pull}`, head.slice(0, 10), `assay queue --pull ${pull}`]);
  return [cut(`Pull requests: ${counts.join(", ")}`, others.map(changeRow)), cut("Waiting for the operator", waiting)];
}

function jobRow({ id, state, candidate, only }: Job): string[] {
  const what = candidate.kind === "followed" ? "the followed branch" : Object.values(candidate).join(" ");
  return [id, state, clip([what, ...only.map((pattern) => `only ${pattern}`)].join(" "), 80)];
}

function ruleRow({ id, status, days: history }: Rule): string[] {
  return [history.map((day) => MARKS[day]).join(""), status, id];
}

const LEGEND = "One mark a day, the oldest first: ✗ failed, · did not fail, ? not known.";

/** A proposed rule that fails every day is no news. */
function rules({ rules: all }: Overview, showsAll: boolean): Section {
  const failing = all.filter(({ days: history }) => history.includes("fail"));
  const isNews = ({ status, days: history }: Rule): boolean => status === "required" || history.includes("no-failure");
  const news = failing.filter(isNews);
  const known = failing.filter((rule) => !isNews(rule));
  const ofKnown = known.length > 0 ? ` ${count(known.length, "proposed rule")} failed on every known day.` : "";
  const rows = [...news, ...(showsAll ? known : [])].map(ruleRow);
  const note = `${rows.length > 0 ? `${LEGEND} ` : ""}${count(all.length - failing.length, "rule")} never failed.${ofKnown}`;
  return { title: "Rules", rows, note: all.length > 0 ? note : undefined };
}

export function rulesSection(chosen: readonly Rule[]): Section {
  return { title: "Rules", rows: chosen.map(ruleRow), note: LEGEND };
}

export function headline({ troubles }: Overview): string {
  return troubles.length === 0 ? "Nothing needs attention." : `${count(troubles.length, "thing")} to attend to:`;
}

const CHANGES_SHOWN = 15;

/** A section with nothing to say is left out. */
export function sectionsOf(overview: Overview, showsAll: boolean): Section[] {
  const otherJobs = overview.jobs.filter(({ gate }) => !gate);
  const sections = [
    parts(overview),
    days(overview),
    ...changes(overview, showsAll ? Number.POSITIVE_INFINITY : CHANGES_SHOWN),
    { title: "Other jobs", rows: otherJobs.map(jobRow) },
    rules(overview, showsAll),
  ];
  return sections.filter(({ rows, note }: Section) => rows.length > 0 || note);
}

export function sectionLines({ title, rows, note }: Section): string[] {
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = (rows[0] ?? []).map((_, column) => widthOf(column));
  const lines = rows.map((row) =>
    `  ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")}`.trimEnd(),
  );
  return ["", title, ...lines, ...(note ? [`  ${note}`] : [])];
}
