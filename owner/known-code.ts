/**
 * Finds the parts of a bundle's code that this assay itself put there: the kit and the bundler's helpers.
 *
 * The comments in a bundle that name files are only its author's word. So a part counts as known only if it is,
 * byte for byte, what this assay's own kit compiles to. None of the bundle's code runs here.
 */
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import * as kit from "../contracts/kit/index.ts";
import { EXPORTS } from "../contracts/kit/program.ts";
import { compile } from "./pack.ts";

/** A stretch of a bundle's code, from one of the bundler's file comments to the next. */
export interface Part {
  /** The file that the comment names. The first part holds the bundler's helpers, and has no comment. */
  readonly file: string | undefined;
  /** With the comment. */
  readonly text: string;
  /** The code alone: without the comment, or the line that opens the bundle. */
  readonly statements: string;
}

export interface CheckedPart extends Part {
  readonly isKnown: boolean;
}

const OPENING = `var ${EXPORTS} = (() => {\n`;
const BEFORE_FILE_COMMENT = /(?<=\n)(?= {2}\/\/ [\w./:-]+\.(?:[jt]s|json)\n)/;
const FILE_COMMENT = /^ {2}\/\/ ([\w./:-]+)\n/;
const TOP_LEVEL_NAME = /^ {2}(?:var|function\*?|async function\*?) ([A-Za-z_$][\w$]*)/gm;

export function claimsToBeKit({ file = "" }: Part): boolean {
  return file.startsWith("kit:") || file.startsWith("../kit/");
}

function splitIntoParts(code: string): Part[] {
  return code.split(BEFORE_FILE_COMMENT).map((text, index) => {
    if (index === 0) return { file: undefined, text, statements: text.slice(OPENING.length) };
    return { file: FILE_COMMENT.exec(text)?.[1], text, statements: text.replace(FILE_COMMENT, "") };
  });
}

/** Whether the text leaves no comment, string or block open. It is only parsed: the function is never called. */
function isComplete(statements: string): boolean {
  try {
    compileFunction(statements);
    return true;
  } catch {
    return false;
  }
}

function topLevelNames(code: string): Set<string> {
  return new Set([...code.matchAll(TOP_LEVEL_NAME)].map(([, name = ""]) => name));
}

/** Compiles a contract that only imports `kitNames` and declares `ownNames`. */
async function compileEmptyContract(kitNames: readonly string[], ownNames: readonly string[]): Promise<string> {
  const source = [
    `import { ${kitNames.join(", ")} } from "assay/kit";`,
    ...ownNames.map((name) => `var ${name};`),
    `export default [${[...kitNames, ...ownNames].join(", ")}];`,
  ];
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "assay-kit-")));
  try {
    writeFileSync(join(folder, "index.ts"), source.join("\n"));
    const { code } = await compile(folder, "./index.ts");
    return code;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * The bundler drops what a contract does not use of the kit, and renames the kit's local variables where the
 * contract has the same names. So the kit is compiled beside the top-level names of the bundle in question.
 */
async function compileKitAsIn(code: string): Promise<Part[]> {
  const names = [...topLevelNames(code)];
  const kitNames = names.filter((name) => Object.hasOwn(kit, name));
  const kitAlone = await compileEmptyContract(kitNames, []);
  const taken = topLevelNames(kitAlone);
  const ownNames = names.filter((name) => !taken.has(name));
  // Code that the bundler did not write may have a name that cannot be declared, such as `class`.
  const compiled = await compileEmptyContract(kitNames, ownNames).catch(() => kitAlone);
  // The last part is the empty contract itself.
  return splitIntoParts(compiled).slice(0, -1);
}

/** `builtInCode` is the code of the contract that is built into this assay. Its kit is this assay's own too. */
export async function findKnownParts(code: string, builtInCode: string): Promise<CheckedPart[]> {
  const ourParts = [...(await compileKitAsIn(code)), ...splitIntoParts(builtInCode).filter(claimsToBeKit)];
  const ourStatements = new Set(ourParts.map(({ statements }) => statements));
  // The same bytes mean something else inside a string or a comment. There they could also end that string or
  // comment unseen. So nothing is known after a part that leaves anything open.
  let isAtTopLevel = code.startsWith(OPENING);
  return splitIntoParts(code).map((part) => {
    const isKnown = isAtTopLevel && ourStatements.has(part.statements);
    if (!isComplete(part.statements)) isAtTopLevel = false;
    return { ...part, isKnown };
  });
}
