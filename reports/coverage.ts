/** Which rules judge each part of a server's surface, as a list and as a page of the manual. */
import { count } from "./text.ts";

export interface Covered {
  readonly name: string;
  /** The rules that fail if its successful answers are altered, or that already fail at one of those. */
  readonly byReply: readonly string[];
  /** The rules that name it in `judges`, in a scenario that used it with success. */
  readonly byEffect: readonly string[];
  /** The rules that name it in `judges`, though the record does not bear that out. */
  readonly unconfirmed: readonly string[];
  /** Why the contract leaves it out. */
  readonly reason?: string | undefined;
}

export interface Coverage {
  readonly operations: readonly Covered[];
  readonly sockets: readonly Covered[];
  readonly fields: readonly Covered[];
  /** The scenarios that the record lacks. */
  readonly unplayed: readonly string[];
}

const KINDS = { operations: "Operations", sockets: "Sockets", fields: "Fields" } as const;
const RULES_SHOWN = 3;

interface Group {
  readonly title: string;
  readonly judged: readonly Covered[];
  readonly all: readonly Covered[];
}

export function isJudged({ byReply, byEffect }: Covered): boolean {
  return byReply.length + byEffect.length > 0;
}

function groupsOf(coverage: Coverage): Group[] {
  return (["operations", "sockets", "fields"] as const)
    .map((kind) => ({ title: KINDS[kind], all: coverage[kind], judged: coverage[kind].filter(isJudged) }))
    .filter(({ all }) => all.length > 0);
}

function leftOut(coverage: Coverage): Covered[] {
  return groupsOf(coverage).flatMap(({ all }) => all.filter((part) => !isJudged(part)));
}

function reasonOf({ reason }: Covered): string {
  return reason ?? "The contract gives no reason.";
}

function totals(coverage: Coverage): string[] {
  return groupsOf(coverage).map(({ title, judged, all }) => `${title} with a rule: ${judged.length} of ${all.length}`);
}

function someRules({ byReply, byEffect }: Covered): string {
  const rules = [...byEffect.map((rule) => `${rule} (by its effect)`), ...byReply];
  const more = rules.length > RULES_SHOWN ? [`and ${rules.length - RULES_SHOWN} more`] : [];
  return [...rules.slice(0, RULES_SHOWN), ...more].join(", ");
}

export function coverageAsLines(coverage: Coverage): string[] {
  const groups = groupsOf(coverage);
  const unconfirmed = groups.flatMap(({ all }) =>
    all.flatMap(({ name, unconfirmed }) =>
      unconfirmed.map((rule) => `Warning: ${rule} says that it judges ${name}, but the record does not show that.`),
    ),
  );
  const { length } = coverage.unplayed;
  return [
    ...groups.flatMap(({ title, judged }) => [
      title,
      ...judged.flatMap((part) => [`  ${part.name}`, `      ${someRules(part)}`]),
      "",
    ]),
    "Left out",
    ...leftOut(coverage).flatMap((part) => [`  ${part.name}`, `      ${reasonOf(part)}`]),
    "",
    ...unconfirmed,
    ...(length > 0 ? [`Note: the record lacks ${count(length, "scenario")}, whose rules are not counted.`] : []),
    ...totals(coverage),
  ];
}

/** It names no rule, since which rules read a reply can turn on a race. */
export function coverageAsMarkdown(coverage: Coverage): string[] {
  return [
    "# Coverage",
    "",
    "`assay rules --coverage --markdown` writes this page. [The contract's page](contract.md#how-much-it-sees) has the method.",
    "",
    ...totals(coverage).map((line) => `- ${line}`),
    "",
    "| No rule judges the result of | Reason |",
    "|---|---|",
    ...leftOut(coverage).map((part) => `| \`${part.name}\` | ${reasonOf(part)} |`),
  ];
}
