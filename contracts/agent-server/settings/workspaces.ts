import { all, edit, type Rule, rule, type Scenario, type Stage } from "../../kit/index.ts";
import { get, post, query, remove } from "../client.ts";
import { BODY, listIs, namesAre, repliesAre } from "./replies.ts";
import { folder, send, WORKSPACES } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

/** The two lists behave alike. They get the same paths, so that a write to the wrong list shows. */
interface List {
  readonly noun: string;
  readonly route: string;
  readonly inRequest: string;
  readonly inReply: string;
}
const LISTS: readonly List[] = [
  { noun: "workspace", route: WORKSPACES, inRequest: "workspaces", inReply: "workspaces" },
  { noun: "parent", route: `${WORKSPACES}/parents`, inRequest: "parents", inReply: "workspaceParents" },
];

const ODD = folder("kept z & 東京?");
const PREFIX = folder("kept");
const LAST = folder("kept-a");
const CHILD = { ...folder("kept-child"), parentPath: "/projects" };
const TOGETHER = ["kept-1", "kept-2", "kept-3", "kept-4"];

async function exercise(stage: Stage, { noun, route, inRequest }: List): Promise<void> {
  const deletion = remove(`${route}${query({ path: PREFIX.path })}`);
  await send(stage, {
    [`${noun}: add`]: post(route, { [inRequest]: [ODD, PREFIX, { ...ODD, name: "kept twice" }] }),
    [`${noun}: add known`]: post(route, { [inRequest]: [{ ...PREFIX, name: "kept again" }] }),
    [`${noun}: add more`]: post(route, { [inRequest]: [PREFIX, LAST] }),
    [`${noun}: add invalid`]: post(route, { [inRequest]: [folder("kept-refused"), { ...LAST, path: "" }] }),
    [`${noun}: delete`]: deletion,
    [`${noun}: delete again`]: deletion,
  });
}

function rulesOf({ noun, route, inReply }: List): Rule[] {
  return [
    rule({
      name: `adds-${noun}`,
      promise: `The saved list of ${noun} folders keeps the order of adding, and the first entry for each path`,
      symptom: `The saved list of ${noun} folders had the wrong order, or the wrong entry for a path`,
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace(`${noun}: add known`, '"name":"kept"', '"name":"kept again"')],
      check: (record) =>
        all(
          listIs(record, `${noun}: add`, inReply, [ODD, PREFIX]),
          () => listIs(record, `${noun}: add known`, inReply, [ODD, PREFIX]),
          () => listIs(record, `${noun}: add more`, inReply, [ODD, PREFIX, LAST]),
        ),
    }),
    rule({
      name: `deletes-${noun}`,
      promise: `A saved ${noun} folder is deleted by its exact path, and a refused write leaves the list as it was`,
      symptom: `Deleting a saved ${noun} folder had the wrong result, or a refused write changed the list`,
      severity: "medium",
      basis: "docs",
      judges: [`DELETE ${route}`],
      wrongCases: [edit.remove("list", `${inReply}.-1`), edit.status(`${noun}: delete again`, 200)],
      check: (record) =>
        all(
          repliesAre(record, {
            [`${noun}: add invalid`]: 422,
            [`${noun}: delete`]: { [BODY]: { deleted: true } },
            [`${noun}: delete again`]: 404,
          }),
          () => listIs(record, "list", inReply, [ODD, LAST]),
        ),
    }),
  ];
}

export const savedWorkspaces: Scenario = storeScenario({
  id: "SETTINGS-WORKSPACES-001",
  title: "The saved workspaces and their parents are two lists with no repeats",
  scope: "The lists only. No folder is made or opened.",
  stores: ["workspaces"],

  async drive(stage) {
    for (const list of LISTS) await exercise(stage, list);
    await stage.request("list", get(WORKSPACES));
    await stage.request("add child", post(WORKSPACES, { workspaces: [CHILD] }));
    await Promise.all(TOGETHER.map((name) => stage.request(name, post(WORKSPACES, { workspaces: [folder(name)] }))));
    await stage.request("list at last", get(WORKSPACES));
  },

  rules: [
    ...LISTS.flatMap(rulesOf),
    rule({
      name: "parent-path",
      promise: "A saved workspace has the field parentPath exactly if it was saved with one",
      symptom: "A saved workspace lost its parentPath, or had one though it was saved with none",
      severity: "low",
      wrongCases: [edit.remove("add child", "workspaces.-1.parentPath")],
      check: (record) => listIs(record, "add child", "workspaces", [ODD, LAST, CHILD]),
    }),
    rule({
      name: "overlapping",
      promise: "Workspaces that are saved at the same time are all kept",
      symptom: "One of several workspaces that were saved at the same time was lost",
      severity: "high",
      wrongCases: [edit.remove("list at last", "workspaces.-1")],
      check: (record) => namesAre(record, "list at last", "workspaces", [ODD.name, LAST.name, CHILD.name, ...TOGETHER]),
    }),
  ],
});
