import { each, edit, equal, type Finding, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { Chat } from "../client.ts";
import { writeFiles } from "../files.ts";
import { realScenario } from "../real-scenario.ts";
import { type Call, resultOf, useTools } from "./calls.ts";

/** From the oldest to the newest. */
const FILES = { "a.ts": "Needle 12\n", "deep/東 京.ts": "a needle\n", "b.tsx": "needle\n", "deep/c.md": "hay\n" };
const TOO_MANY = 101;

interface Search {
  readonly tool: "glob" | "grep";
  readonly args: object;
  readonly folder?: string;
  readonly finds: readonly string[];
}

const PLAIN: Readonly<Record<string, Search>> = {
  "by name": { tool: "glob", args: { pattern: "**/*.ts" }, finds: ["deep/東 京.ts", "a.ts"] },
  "in a folder": { tool: "glob", args: { pattern: "*" }, folder: "deep", finds: ["deep/c.md", "deep/東 京.ts"] },
  "by content": { tool: "grep", args: { pattern: "ne.dle" }, finds: ["b.tsx", "deep/東 京.ts", "a.ts"] },
  filtered: { tool: "grep", args: { pattern: "needle", include: "*.tsx" }, finds: ["b.tsx"] },
  "not there": { tool: "grep", args: { pattern: "hay", include: "*.ts" }, finds: [] },
};
/** These are as in the examples of the tools' own descriptions. */
const BRACES: Search = { tool: "grep", args: { pattern: "^needle$", include: "*.{ts,tsx}" }, finds: ["b.tsx"] };
const GLOB_BRACES: Search = { tool: "glob", args: { pattern: "**/*.{md,txt}" }, finds: ["deep/c.md"] };
const FULL_REGEX: Search = { tool: "grep", args: { pattern: "needle\\s+\\w+" }, finds: ["a.ts"] };
const SEARCHES = { ...PLAIN, braces: BRACES, "glob braces": GLOB_BRACES, "full regex": FULL_REGEX };

function callsIn(workspace: string): Call[] {
  const searches = Object.entries<Search>(SEARCHES).map(([name, { tool, args, folder }]) => ({
    name,
    tool,
    args: { ...args, path: folder && `${workspace}/${folder}` },
  }));
  const path = `${workspace}/many`;
  return [
    ...searches,
    { name: "many names", tool: "glob", args: { pattern: "*.log", path } },
    { name: "many contents", tool: "grep", args: { pattern: "plenty", path } },
  ];
}

function finds(record: Observed, name: string, expected: readonly string[]): Finding {
  const { value, at } = resultOf(record, "turn", name);
  const paths = (value.files ?? value.matches)?.map((path) => path.replace(/^.*\/workspace\/\w+\//, ""));
  return equal(`from the search "${name}" the files`, { value: paths, at }, expected);
}

export const searchTools: Scenario = realScenario({
  id: "TOOL-SEARCH-001",
  title: "The search tools find exactly the files that match",
  scope: "`glob` and `grep`, with ripgrep if the machine has it, and without it otherwise.",

  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["glob", "grep"], settings: { stuck_detection: false } });
    await writeFiles(stage, chat.workspace, FILES);
    const aged = Object.keys(FILES).map((name, index) => `touch -t 200${index}01010000 '${name}'`);
    await chat.shell(`${aged.join("; ")}; mkdir many; for n in $(seq ${TOO_MANY}); do echo plenty > many/$n.log; done`);
    await useTools(chat, "turn", callsIn(chat.workspace));
  },

  rules: [
    rule({
      name: "finds-exactly",
      promise:
        "`glob` and `grep` give exactly the files that match, within the folder and the filter, the newest first",
      symptom: "The tool `glob` or `grep` gave the wrong files, or gave them in the wrong order",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("turn history", "/b.tsx", "/deep/c.md")],
      check: (record) => each(Object.entries(PLAIN), ([name, search]) => finds(record, name, search.finds)),
    }),
    rule({
      name: "says-when-cut",
      promise: "Of more than 100 files that match, `glob` and `grep` give 100, and say that the list is cut",
      symptom: "With over 100 matching files, `glob` or `grep` did not give 100, or did not say that the list was cut",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.replace("turn history", '"truncated":true', '"truncated":false')],
      check: (record) =>
        each(["many names", "many contents"], (name) => {
          const { value, at } = resultOf(record, "turn", name);
          const found = { files: new Set(value.files ?? value.matches).size, truncated: value.truncated };
          return equal(`from the search "${name}"`, { value: found, at }, { files: 100, truncated: true });
        }),
    }),
    rule({
      name: "filter-takes-braces",
      promise: "`grep` takes a filter such as `*.{ts,tsx}`, as its description says",
      symptom: "The tool `grep` did not find the files that fit a filter with braces, such as `*.{ts,tsx}`",
      severity: "medium",
      status: "proposed",
      goodCase: edit.replace("turn history", '"matches":[],"pattern":"^n', '"matches":["b.tsx"],"pattern":"^n'),
      wrongCases: [edit.replace("turn history", 'b.tsx"]', 'c.tsx"]')],
      check: (record) => finds(record, "braces", BRACES.finds),
    }),
    rule({
      name: "glob-takes-braces",
      promise: "`glob` takes a pattern such as `**/*.{md,txt}`, as its description says",
      symptom: "The tool `glob` did not find the files that fit a pattern with braces, such as `**/*.{md,txt}`",
      severity: "medium",
      status: "proposed",
      goodCase: edit.replace("turn history", '"files":[]', '"files":["deep/c.md"]'),
      wrongCases: [edit.replace("turn history", 'c.md"]', 'd.md"]')],
      check: (record) => finds(record, "glob braces", GLOB_BRACES.finds),
    }),
    rule({
      name: "takes-full-regex",
      promise: "`grep` takes a pattern such as `\\s+\\w+`, as its description says",
      symptom: "The tool `grep` did not find the files that match a pattern such as `\\s+\\w+`",
      severity: "medium",
      status: "proposed",
      goodCase: edit.replace("turn history", '"matches":[],"pattern":"needle', '"matches":["a.ts"],"pattern":"needle'),
      wrongCases: [edit.replace("turn history", 'a.ts"]', 'b.ts"]')],
      check: (record) => finds(record, "full regex", FULL_REGEX.finds),
    }),
  ],
});
