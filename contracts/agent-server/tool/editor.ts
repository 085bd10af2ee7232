import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type Observed,
  type Rule,
  rule,
  type Scenario,
  type Severity,
} from "../../kit/index.ts";
import { fileHas, wasWritten } from "../checks.ts";
import { Chat } from "../client.ts";
import { writeFiles } from "../files.ts";
import { realScenario } from "../real-scenario.ts";
import { type Call, resultOf, useTools } from "./calls.ts";

/** One file, which has the case's name. */
interface Case {
  readonly before?: string;
  readonly edits: readonly object[];
  readonly after: string | null;
}
type Cases = Readonly<Record<string, Case>>;

const create = (text: string): object => ({ command: "create", file_text: text });
const replace = (from: string, to?: string): object => ({ command: "str_replace", old_str: from, new_str: to });
const insert = (line: number, text: string): object => ({ command: "insert", insert_line: line, new_str: text });
const UNDO = { command: "undo_edit" };

const AWKWARD = '\tnaïve "東京" 🧪 \\n $& \r\n  no final newline ';
const LINES = "one\ntwo\nthree\n";

const EXACT: Cases = {
  created: { edits: [create(AWKWARD)], after: AWKWARD },
  replaced: {
    before: "\ta.*(\t東京\n\tabc",
    edits: [replace("a.*(", " \\1\t🧪\n")],
    after: "\t \\1\t🧪\n\t東京\n\tabc",
  },
  inserted: { before: LINES, edits: [insert(3, "end"), insert(0, "\ta\nb")], after: `\ta\nb\n${LINES}end\n` },
};
const UNDONE: Cases = {
  undone: {
    before: LINES,
    edits: [replace("one", "1"), insert(1, "x"), replace("two", "2"), UNDO, UNDO],
    after: "1\ntwo\nthree\n",
  },
};
const REFUSED: Cases = {
  existing: { before: LINES, edits: [create("other")], after: LINES },
  "no-match": { before: LINES, edits: [replace("four", "4")], after: LINES },
  "two-matches": { before: LINES, edits: [replace("t", "T")], after: LINES },
  "past-the-end": { before: LINES, edits: [insert(4, "x")], after: LINES },
  "nothing-to-undo": { before: LINES, edits: [UNDO], after: LINES },
  missing: { edits: [insert(0, "x")], after: null },
};
const CRLF: Cases = { crlf: { before: "one\r\ntwo\r\n", edits: [replace("one", "1")], after: "1\r\ntwo\r\n" } };
const OPEN_END: Cases = { "open-end": { before: "one", edits: [insert(1, "two")], after: "one\ntwo\n" } };
const NO_NEW_TEXT: Cases = { "no-new-text": { before: LINES, edits: [replace("two\n")], after: "one\nthree\n" } };
const CASES: Cases = { ...EXACT, ...UNDONE, ...REFUSED, ...CRLF, ...OPEN_END, ...NO_NEW_TEXT };

const OTHER_FILES = { viewed: "one\n\ttwo 東京\n\nfour", script: "#!/bin/sh\necho one\n", target: LINES };

function callsIn(folder: string): Call[] {
  const call = (name: string, file: string, args: object): Call => ({
    name,
    tool: "file_editor",
    args: { path: `${folder}/${file}`, ...args },
  });
  return [
    ...Object.entries(CASES).flatMap(([name, { edits }]) => edits.map((args) => call(name, name, args))),
    call("whole", "viewed", { command: "view" }),
    call("range", "viewed", { command: "view", view_range: [2, 3] }),
    call("script", "script", replace("one", "two")),
    call("link", "link", replace("one", "1")),
  ];
}

function endAs(record: Observed, cases: Cases): Finding {
  return each(Object.entries(cases), ([name, { after }]) => equal(`in the file "${name}"`, record.found(name), after));
}

/** For a case that the server gets wrong. `faulty` is what the server makes of the file. */
function proposed(
  name: string,
  promise: string,
  symptom: string,
  severity: Severity,
  cases: Cases,
  faulty: string,
): Rule {
  const entries = Object.entries(cases);
  return rule({
    name,
    promise,
    symptom,
    severity,
    status: "proposed",
    goodCase: entries.map(([file, { after }]) => edit.text(file, after)),
    wrongCases: entries.map(([file]) => edit.text(file, faulty)),
    check: (record) => endAs(record, cases),
  });
}

function viewShows(record: Observed, name: string, lines: readonly string[]): Finding {
  const { value, at } = resultOf(record, "turn", name);
  const numbered = value.text.split("\n").filter((line) => /^ *\d+\t/.test(line));
  return equal(`in the view "${name}" the lines`, { value: numbered.map((line) => line.trimStart()), at }, lines);
}

export const fileEditor: Scenario = realScenario({
  id: "TOOL-EDITOR-001",
  title: "The file editor changes exactly what the model asks for",
  scope: "Each command of `file_editor`, on small files in UTF-8. Not images or other encodings.",

  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["file_editor"], settings: { stuck_detection: false } });
    const before = Object.entries(CASES).flatMap(([name, each]) => (each.before ? [[name, each.before]] : []));
    await writeFiles(stage, chat.workspace, { ...Object.fromEntries(before), ...OTHER_FILES });
    await chat.shell("chmod 751 script && ln -s target link");
    await useTools(chat, "turn", callsIn(chat.workspace));
    await chat.shell("for file in script created viewed; do stat -c %a $file > $file-mode; done");
    for (const name of [...Object.keys(CASES), "script", "target", "script-mode", "created-mode", "viewed-mode"])
      await chat.file(name);
  },

  rules: [
    rule({
      name: "exact-bytes",
      promise:
        "The file editor's `create`, `str_replace` and `insert` write exactly the given text, and keep the rest of the file",
      symptom: "The file editor did not write exactly the given text, or changed the rest of the file",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.replace("replaced", "\t", "    "), edit.text("created", `${AWKWARD}\n`)],
      check: (record) => endAs(record, EXACT),
    }),
    rule({
      name: "undoes-last-edit",
      promise: "Each `undo_edit` takes back one edit of the file, the latest first",
      symptom: "The file editor's `undo_edit` did not take back exactly the latest edit",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.text("undone", LINES)],
      check: (record) => endAs(record, UNDONE),
    }),
    rule({
      name: "refusal-changes-nothing",
      promise: "An edit that does not fit its file is reported as an error, and leaves the file as it was",
      symptom: "An edit that did not fit its file was not reported as an error, or changed the file",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("existing", "other"), edit.replace("turn history", '"is_error":true', '"is_error":false')],
      check: (record) =>
        all(
          endAs(record, REFUSED),
          each(Object.keys(REFUSED), (name) => {
            const { value, at } = resultOf(record, "turn", name);
            return equal(`for "${name}" is_error`, { value: value.is_error, at }, true);
          }),
          () => wasWritten(record, "created"),
        ),
    }),
    rule({
      name: "views-lines",
      promise: "The file editor's `view` shows exactly the lines of the file, or of the range, each with its number",
      symptom: "The file editor's `view` showed the wrong lines or line numbers",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("turn history", "2\\t\\ttwo", "1\\t\\ttwo")],
      check: (record) =>
        all(
          viewShows(record, "whole", ["1\tone", "2\t\ttwo 東京", "3\t", "4\tfour"]),
          viewShows(record, "range", ["2\t\ttwo 東京", "3\t"]),
        ),
    }),
    rule({
      name: "keeps-permissions",
      promise: "A file keeps its permissions through an edit",
      symptom: "An edit changed a file's permissions",
      severity: "medium",
      wrongCases: [edit.text("script-mode", "600\n")],
      check: (record) =>
        all(fileHas(record, "script-mode", "751\n"), fileHas(record, "script", "#!/bin/sh\necho two\n")),
    }),
    rule({
      name: "usual-permissions",
      promise: "A file that the editor creates has the same permissions as one that a command creates",
      symptom: "A file that the editor created had other permissions than one that a command created",
      severity: "low",
      status: "proposed",
      goodCase: [edit.text("created-mode", "640\n"), edit.text("viewed-mode", "640\n")],
      wrongCases: [edit.text("created-mode", "600\n")],
      check: (record) =>
        all(wasWritten(record, "viewed-mode"), () =>
          equal("the permissions", record.found("created-mode"), record.found("viewed-mode").value),
        ),
    }),
    rule({
      name: "edits-through-link",
      promise: "An edit of a symbolic link to a file changes that file",
      symptom: "An edit of a symbolic link did not change the file to which the link points",
      severity: "medium",
      status: "proposed",
      goodCase: edit.text("target", "1\ntwo\nthree\n"),
      wrongCases: [edit.text("target", LINES)],
      check: (record) => fileHas(record, "target", "1\ntwo\nthree\n"),
    }),
    proposed(
      "keeps-crlf",
      "An edit of a file with CRLF line endings keeps those endings",
      "An edit by the file editor did not keep the file's CRLF line endings",
      "medium",
      CRLF,
      "1\ntwo\n",
    ),
    proposed(
      "inserts-after-open-line",
      "A text that is inserted after a last line with no newline gets a line of its own",
      "A text that the editor inserted after a last line with no newline did not get a line of its own",
      "medium",
      OPEN_END,
      "onetwo\n",
    ),
    proposed(
      "deletes-text",
      "A `str_replace` with no `new_str` removes the old text, as the tool's schema says",
      "The file editor's `str_replace` with no `new_str` did not remove the old text",
      "medium",
      NO_NEW_TEXT,
      LINES,
    ),
  ],
});
