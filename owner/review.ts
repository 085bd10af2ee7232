/** What an approval changes against the one before it. The longest part comes first, so the decisions stay on screen. */

import { structuredPatch } from "diff";
import { keyId, parsePublicKey } from "../evidence-schema/keys.ts";
import { type Bundle, rulesOf } from "../evidence-schema/manifest.ts";
import type { Qualification } from "../evidence-schema/qualification.ts";
import type { Approval } from "../evidence-schema/statements.ts";
import { flatten } from "../platform/flatten.ts";

export interface Version {
  readonly approval: Approval;
  readonly bundle: Bundle;
}

export interface Section {
  readonly title: string;
  /** Each begins with `+`, `-`, `!` (a loss of protection), `@` (a place) or a space. */
  readonly lines: readonly string[];
}

/** A bundle has no other source than the code that runs. The bundler's comments name the files, as a guide only. */
function diff(before: string, after: string): string[] {
  const lines = after.split("\n");
  return structuredPatch("", "", before, after).hunks.flatMap(({ newStart, lines: changed }) => {
    const first = newStart + changed.findIndex((line) => !line.startsWith(" "));
    const file = lines.slice(0, first).findLast((line) => /^ {2}\/\/ \S+\.[jt]s$/.test(line));
    return [
      `@ line ${newStart}${file ? `, in ${file.slice(5)}` : ""}`,
      ...changed.filter((line) => !line.startsWith("\\")),
    ];
  });
}

function changes(before: object, after: object): string[] {
  const [old, next] = [new Map(flatten(before)), new Map(flatten(after))];
  return [...new Set([...old.keys(), ...next.keys()])].flatMap((path) => {
    if (old.get(path) === next.get(path)) return [];
    return [
      ...(old.has(path) ? [`- ${path}: ${JSON.stringify(old.get(path))}`] : []),
      ...(next.has(path) ? [`+ ${path}: ${JSON.stringify(next.get(path))}`] : []),
    ];
  });
}

function ruleChanges(before: Approval["rules"], after: Approval["rules"]): string[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((id) => {
    const [old, next] = [before[id], after[id]];
    if (old === next) return [];
    if (!old) return [`+ added     ${id} (${next})`];
    if (!next) return [`! removed   ${id} (was ${old})`];
    return [next === "required" ? `+ promoted  ${id} to required` : `! demoted   ${id} to proposed`];
  });
}

/** A fault that the new bundle no longer names was not tried, so nothing shows that it is caught. */
function escapes({ approval: old, bundle }: Version, { rules }: Approval, { faults }: Qualification): string[] {
  const counted = rulesOf(bundle.manifest).filter(({ id }) => old.rules[id] === "required");
  return counted.flatMap(({ id, wrongCases }) =>
    wrongCases.flatMap((fault) => {
      const caught = Object.hasOwn(faults, fault) && faults[fault]?.some((rule) => rules[rule] === "required");
      return caught ? [] : [`! ${fault}, which ${id} caught`];
    }),
  );
}

async function terms({ repository, version, notAfter, bundle, keys, pull, images = [] }: Approval): Promise<object> {
  const ids = Object.entries(keys).map(async ([role, pem]) => [role, await keyId(parsePublicKey(pem))]);
  const general = { version, repository, "valid until": notAfter, bundle, images };
  return { ...general, ...(pull && { "for pull request": pull }), keys: Object.fromEntries(await Promise.all(ids)) };
}

export async function review(
  before: Version | undefined,
  { approval, bundle }: Version,
  qualification: Qualification,
): Promise<Section[]> {
  const manifestOf = (each: Bundle | undefined): string => (each ? `${JSON.stringify(each.manifest, null, 2)}\n` : "");
  const proposed = rulesOf(bundle.manifest).filter(({ id }) => approval.rules[id] === "proposed");
  return [
    { title: "The bundle's source, with its helpers and the kit", lines: diff(before?.bundle.code ?? "", bundle.code) },
    { title: "The bundle's manifest", lines: diff(manifestOf(before?.bundle), manifestOf(bundle)) },
    { title: "Configuration", lines: changes(before?.approval.settings ?? {}, approval.settings) },
    { title: "Rules", lines: ruleChanges(before?.approval.rules ?? {}, approval.rules) },
    {
      title: "Wrong cases that failed a run before, and would now pass",
      lines: before ? escapes(before, approval, qualification) : [],
    },
    { title: "Terms", lines: changes(before ? await terms(before.approval) : {}, await terms(approval)) },
    {
      title: "Decisions to make: these rules are proposed, and do not count until you add --require RULE_ID",
      lines: proposed.map(({ id, promise }) => `  ${id}: ${promise}`),
    },
  ];
}
