/** The sections of an owner's review that show a bundle's code. */
import { readFileSync } from "node:fs";
import { structuredPatch } from "diff";
import { type Bundle, parseBundle } from "../evidence-schema/manifest.ts";
import { builtInBundle } from "../platform/bundle-store.ts";
import { built } from "../platform/places.ts";
import { type CheckedPart, claimsToBeKit, findKnownParts } from "./known-code.ts";

export interface Section {
  readonly title: string;
  /** Each begins with `+`, `-`, `!` (a loss of protection, or a warning), `@` (a place) or a space. */
  readonly lines: readonly string[];
}

interface Line {
  /** In the whole text, from 1. */
  readonly number: number;
  readonly text: string;
}

const FILE_COMMENT = /^ {2}\/\/ (\S+\.(?:[jt]s|json))$/;

function numberedLines(text: string): Line[] {
  if (text === "") return [];
  const lines = text.replace(/\n$/, "").split("\n");
  return lines.map((line, index) => ({ number: index + 1, text: line }));
}

/** The bundler's comments name the files. They are a guide only. */
function diffLines(before: readonly Line[], after: readonly Line[]): string[] {
  const textOf = (lines: readonly Line[]): string => lines.map(({ text }) => `${text}\n`).join("");
  const { hunks } = structuredPatch("", "", textOf(before), textOf(after));
  return hunks.flatMap(({ newStart, lines }) => {
    const firstChange = newStart + lines.findIndex((line) => !line.startsWith(" "));
    const comment = after.slice(0, firstChange).findLast(({ text }) => FILE_COMMENT.test(text));
    const file = comment ? `, in ${comment.text.replace(FILE_COMMENT, "$1")}` : "";
    return [`@ line ${after[newStart - 1]?.number ?? newStart}${file}`, ...lines];
  });
}

function diffTexts(before: string, after: string): string[] {
  return diffLines(numberedLines(before), numberedLines(after));
}

/** The lines of the parts that are not folded, with the numbers that they have in the whole code. */
function shownLines(parts: readonly CheckedPart[], isFolded: (part: CheckedPart) => boolean): Line[] {
  const lines = parts.flatMap((part) => {
    const folded = isFolded(part);
    return numberedLines(part.text).map(({ text }) => ({ text, folded }));
  });
  return lines.flatMap(({ text, folded }, index) => (folded ? [] : [{ number: index + 1, text }]));
}

function thisAssay(): string {
  const { version }: { version: string } = JSON.parse(readFileSync(built("../package.json"), "utf8"));
  return `assay ${version}`;
}

function kitLines(bundle: Bundle, parts: readonly CheckedPart[]): string[] {
  const knownLines = parts.filter(({ isKnown }) => isKnown).flatMap(({ text }) => numberedLines(text));
  const summary = `  Kit version ${bundle.kit}, with the bundler's helpers: ${knownLines.length} lines are byte for byte those of ${thisAssay()}.`;
  const foreign = parts.filter((part) => claimsToBeKit(part) && !part.isKnown).map(({ file }) => file);
  if (foreign.length === 0) return [summary];
  const warning = `! These files are named as the kit's but differ from the kit of ${thisAssay()}, so they count as the contract's own source: ${foreign.join(", ")}`;
  return [summary, warning];
}

export function diffManifests(before: Bundle | undefined, after: Bundle): string[] {
  const oldText = before ? JSON.stringify(before.manifest, null, 2) : "";
  return diffTexts(oldText, JSON.stringify(after.manifest, null, 2));
}

/** `bundle`, without the scenarios that `other` lacks. */
export function withScenariosOf(other: Bundle, bundle: Bundle): Bundle {
  const ids = other.manifest.scenarios.map(({ id }) => id);
  const scenarios = bundle.manifest.scenarios.filter(({ id }) => ids.includes(id));
  return { ...bundle, manifest: { ...bundle.manifest, scenarios } };
}

/** The manifest decides which rules count. So the built-in code with another manifest is not the built-in contract. */
function builtInLines(builtIn: Bundle, bundle: Bundle): string[] {
  const kept = withScenariosOf(bundle, builtIn);
  const leftOut = builtIn.manifest.scenarios.filter((scenario) => !kept.manifest.scenarios.includes(scenario));
  const ofLeftOut = leftOut.length > 0 ? [`- scenarios left out: ${leftOut.map(({ id }) => id).join(", ")}`] : [];
  const changes = [...ofLeftOut, ...diffManifests(kept, bundle)];
  if (changes.length === 0) return [`  It is byte for byte the contract that is built into ${thisAssay()}.`];
  return [`! The code is that of the contract built into ${thisAssay()}, but the manifest differs:`, ...changes];
}

export function fullSourceSection(before: Bundle | undefined, after: Bundle): Section {
  return {
    title: "The bundle's source, with its helpers and the kit",
    lines: diffTexts(before?.code ?? "", after.code),
  };
}

/** Leaves out only code that this assay has itself. All other code that is new, changed or removed is shown. */
export async function ownSourceSections(before: Bundle | undefined, after: Bundle): Promise<Section[]> {
  const builtIn = parseBundle(builtInBundle());
  const parts = await findKnownParts(after.code, builtIn.code);
  const title = "The contract's own source";
  const kit = { title: "The kit (--full shows the whole bundle)", lines: kitLines(after, parts) };
  if (!before && after.code === builtIn.code) return [{ title, lines: builtInLines(builtIn, after) }, kit];

  const oldParts = before ? await findKnownParts(before.code, builtIn.code) : [];
  // Where the previous bundle had another kit, a diff against our kit is shorter than the removal of all of it.
  const oldForeignKit = oldParts.filter((part) => claimsToBeKit(part) && !part.isKnown).map(({ file }) => file);
  const oldLines = shownLines(oldParts, ({ isKnown }) => isKnown);
  const newLines = shownLines(parts, ({ isKnown, file }) => isKnown && !oldForeignKit.includes(file));
  return [{ title, lines: diffLines(oldLines, newLines) }, kit];
}
