/**
 * Finds a label that a rule reads or edits, and that no step can make, without running the contract.
 * It speaks only when the source proves the mistake.
 * If any step takes its label from a variable, any label is possible,
 * and the mistake shows when the scenario is played.
 */
import { listNearestFirst } from "../contracts/kit/labels.ts";
import { type Manifest, rulesOf } from "../evidence-schema/manifest.ts";
import { linesWithString, placeOf } from "./mistakes.ts";
import { compileMarked, type Marked, type Sources } from "./sources.ts";

/** The methods of `Stage` whose first argument is a label. */
const STEPS = [
  "request",
  "json",
  "attempt",
  "poll",
  "insist",
  "socket",
  "trySocket",
  "stream",
  "tryStream",
  "peer",
  "script",
  "site",
  "knock",
  "file",
  "untilFile",
  "client",
];
/** The methods of `Stage` whose labels are the keys of an object. */
const KEYED_STEPS = ["restartAfter", "amid"];
/** The methods of `Observed` that take a label. */
const READERS = ["labelled", "bodies", "reply", "status", "header", "body", "found", "frames", "eachFrame", "visits"];
/** The labels that the kit gives to steps by itself. */
const KIT_LABELS = ["end", "disturbed", "provider", "controller", "full", "free"];

/** The compiler renames these properties, so that the same word in a string or a comment is not taken for a call. */
const MARKS: Record<string, string> = Object.fromEntries([
  ...STEPS.map((name) => [name, `$step$${name}`]),
  ...KEYED_STEPS.map((name) => [name, `$keyed$${name}`]),
  ...READERS.map((name) => [name, `$reader$${name}`]),
  ["check", "$check$"],
]);

/** A step with keys for labels, a function that is called indirectly, or a method whose name is computed. */
const UNREADABLE_STEP = /\$keyed\$|\.(bind|call|apply)\(|\](\?\.)?\(/;
/** A call of a step, up to its first argument. A call with no argument, such as `response.json()`, is no step. */
const STEP_CALL = /\.\$step\$\w+(?:\?\.)?\((?!\))/g;
/**
 * A whole argument that is a string with no escapes, or a template whose computed parts have no braces or backticks.
 */
const WRITTEN_ARGUMENT = /^(?:"([^"\\]*)"|'([^'\\]*)'|`((?:[^`\\${}]|\$\{[^`{}]*\})*)`)[,)]/;
/** A call such as `record.body("list"`. For `labelled`, the label follows the kind of entry. */
const READER_CALL = /(?<![\w$.])(\w+)\.\$reader\$(labelled\("[\w-]+",|(?!labelled)\w+\()"([^"\\]*)"[,)]/g;
/** Stands for a computed part of a label. */
const ANY = "…";

/** The labels of a file's steps, with `ANY` for each computed part. Undefined if the source does not show them all. */
function labelsMadeIn({ code }: Marked): string[] | undefined {
  if (UNREADABLE_STEP.test(code)) return undefined;
  const labels: string[] = [];
  for (const call of code.matchAll(STEP_CALL)) {
    const argument = WRITTEN_ARGUMENT.exec(code.slice(call.index + call[0].length));
    if (!argument) return undefined;
    const [, doubleQuoted, singleQuoted, template = ""] = argument;
    labels.push(doubleQuoted ?? singleQuoted ?? template.replace(/\$\{[^}]*\}/g, ANY));
  }
  return labels;
}

function canMake(made: string, label: string): boolean {
  const fixedParts = made.split(ANY).map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`^${fixedParts.join(".*")}$`, "s").test(label);
}

/**
 * The names that a file gives to the record: the parameter of each `check`, and any parameter of the type `Observed`.
 */
function recordNamesIn({ code, source }: Marked): string[] {
  const ofChecks = code.matchAll(/\$check\$(?:\(|:\(?)(\w+)(?:\)\{|\)?=>)/g);
  const ofHelpers = source.matchAll(/(\w+): Observed\b/g);
  return [...ofChecks, ...ofHelpers].map(([, name = ""]) => name);
}

function labelsReadIn(file: Marked): { label: string; place: string }[] {
  const recordNames = recordNamesIn(file);
  return [...file.code.matchAll(READER_CALL)].flatMap((call) => {
    const [, receiver = "", , label = ""] = call;
    return recordNames.includes(receiver) ? [{ label, place: file.placeOf(call.index) }] : [];
  });
}

/** A label with a `*` is a pattern, which only `assay qualify` can try. */
function labelsEditedIn(sources: Sources, manifest: Manifest): { label: string; place: string }[] {
  return rulesOf(manifest).flatMap(({ id, goodCase = [], otherWrongCases = [] }) => {
    const edits = [...goodCase, ...otherWrongCases.flatMap((each) => ("edits" in each ? each.edits : []))];
    const labels = edits.map(({ label }) => label).filter((label) => !label.includes("*"));
    return labels.map((label) => ({
      label,
      place: linesWithString(sources, label).join(", ") || placeOf(sources, id),
    }));
  });
}

/** `sources` must be all the code of the contract but the kit. Gives a message for each mistake. */
export function unknownLabels(sources: Sources, manifest: Manifest): string[] {
  const files = compileMarked(sources, {
    mangleProps: new RegExp(`^(${Object.keys(MARKS).join("|")})$`),
    mangleCache: MARKS,
    mangleQuoted: true,
    minifyWhitespace: true,
    charset: "utf8",
  });
  const made: string[] = [];
  for (const file of files) {
    const labels = labelsMadeIn(file);
    if (!labels) return [];
    made.push(...labels);
  }
  const isPossible = (label: string): boolean => [...made, ...KIT_LABELS].some((each) => canMake(each, label));
  return [...files.flatMap(labelsReadIn), ...labelsEditedIn(sources, manifest)]
    .filter(({ label }) => !isPossible(label))
    .map(({ label, place }) => {
      const labels = listNearestFirst(label, made);
      return `${place}: no step is labelled "${label}". The contract's labels, nearest first: ${labels}.`;
    });
}
