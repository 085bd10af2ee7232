/** Rules about which files an archive has, in either format. */
import {
  all,
  bytesOf,
  type Edit,
  each,
  edit,
  type Observed,
  type Rule,
  rule,
  type Seen,
  type Stage,
  TEXT,
} from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { type Ask, type Place, type Query, reading, uploading } from "./scope.ts";
import { printedLines, runLines } from "./shell.ts";
import { same } from "./table.ts";

export const ARCHIVE = "/file/archive";
export const AS_TAR = { format: "tar.gz" };

export interface Archive {
  readonly ask: Ask;
  readonly format: "patch" | "tar";
  /** In the order of their bytes. A folder ends in a slash. */
  readonly names: readonly string[];
  /** Only the names that fit are compared. */
  readonly among?: RegExp;
}

export interface Contents extends Omit<Parameters<typeof rule>[0], "check"> {
  /** By their labels. */
  readonly archives: Readonly<Record<string, Archive>>;
}

export function patchOf(path: string, names: readonly string[], more: Query = {}): Archive {
  return { ask: reading(ARCHIVE, path, more), format: "patch", names };
}

export function tarOf(path: string, names: readonly string[], more: Query = {}): Archive {
  return { ask: reading(ARCHIVE, path, { ...AS_TAR, ...more }), format: "tar", names };
}

/** Downloads an archive and uploads it again as `received/LABEL`, where the real tar and git can read it. */
export async function receive(stage: Stage, place: Place, label: string, ask: Ask): Promise<void> {
  const { body } = await stage.request(label, ask(place));
  await stage.request(`${label}: upload`, uploading(`received/${label}`, bytesOf(body))(place));
}

async function fetchOne(stage: Stage, place: Place, label: string, { ask, format }: Archive): Promise<void> {
  if (format === "patch") {
    await stage.request(label, ask(place));
    return;
  }
  await receive(stage, place, label, ask);
  await runLines(stage, `${label}: names`, place.folder, [`tar -tzf 'received/${label}' | sort`]);
}

/**
 * The rules' archives are fetched side by side. The server builds an archive in the folder above its subject,
 * and removes it only after the reply. So no archive may be of a folder that holds another archive's subject.
 */
export async function fetchAll(stage: Stage, place: Place, rules: readonly Contents[]): Promise<void> {
  const fetchForRule = async ({ archives }: Contents): Promise<void> => {
    for (const [label, archive] of Object.entries(archives)) await fetchOne(stage, place, label, archive);
  };
  await Promise.all(rules.map(fetchForRule));
}

function namesIn(record: Observed, label: string, format: Archive["format"]): Seen<string[]> {
  if (format === "tar") return printedLines(record, `${label}: names`);
  const { value, at } = record.body(label, TEXT);
  // A heading that lacks the prefixes a/ and b/ stays whole, so that a failure shows it.
  const headings = value.split("\n").filter((line) => line.startsWith("diff --git "));
  return { value: headings.map((heading) => heading.replace(/^diff --git a\/.* b\//, "").trimEnd()), at };
}

export function contentsRule({ archives, ...definition }: Contents): Rule {
  return rule({
    basis: "docs",
    ...definition,
    check: (record) =>
      each(Object.entries(archives), ([label, { format, names, among = /./ }]) =>
        all(httpStatusIs(record, label, 200), () => {
          const { value, at } = namesIn(record, label, format);
          const found = value.filter((name) => among.test(name));
          return same(`the names in "${label}"`, { value: found.join(", "), at }, names.join(", "));
        }),
      ),
  });
}

/** The edit that gives a patch these files. */
export function patchWith(label: string, ...names: string[]): Edit {
  return edit.text(label, names.map((name) => `diff --git a/${name} b/${name}\n`).join(""));
}

/** The edit that gives a tar archive these names. */
export function tarWith(label: string, ...names: string[]): Edit {
  return edit.field(`${label}: names`, "stdout", names.join("\n"));
}
