/** A label that no step makes is named: from the source where that proves it, and otherwise from the record. */
import { expect, test } from "vitest";
import { contract, equal, rule, scenario } from "../../contracts/kit/index.ts";
import { listNearestFirst } from "../../contracts/kit/labels.ts";
import { unknownLabels } from "../../owner/labels.ts";

function mistakes(drive, check, helpers = "") {
  const index = `scenario({\n  async drive(stage) { ${drive} },\n  rules: [rule({\n    ${check},\n  })],\n});`;
  return unknownLabels(new Map(Object.entries({ "index.ts": index, "helpers.ts": helpers })), { scenarios: [] });
}

const STEPS = 'await stage.json("add", post); await stage.request("list", get); await stage.restart();';
const READS_LSIT = 'check: (record) => record.body("lsit", Notes)';

test.for([
  READS_LSIT,
  "check(seen) { return seen.status('lsit'); }",
  'check: (record) => record.labelled("reply", "lsit")',
])("%s is refused with its place and the nearest labels", (check) => {
  expect(mistakes(STEPS, check)).toEqual([
    `index.ts:4: no step is labelled "lsit". The contract's labels, nearest first: "list", "add".`,
  ]);
});

test("a helper in another file is searched too", () => {
  const helper = 'export function listed(seen: Observed) {\n  return seen.reply("lsit");\n}';
  expect(mistakes(STEPS, "check: listed", helper)).toEqual([expect.stringMatching(/^helpers.ts:2: .*"lsit"/)]);
});

test("a label that is partly computed allows only the labels that fit it", () => {
  const drive = `await stage.json(\`page (\${number})\`, get);`;
  expect(mistakes(drive, 'check: (record) => record.reply("page (2)")')).toEqual([]);
  expect(mistakes(drive, 'check: (record) => record.reply("pgae (2)")')).toEqual([
    expect.stringContaining('"page (…)"'),
  ]);
});

test.for([
  ["a variable", "await stage.json(name, get);"],
  ["a sum", 'await stage.json("ls" + "it", get);'],
  ["a choice", 'await stage.json("a" === kind ? "b" : name, get);'],
  ["a nested template", `await stage.json(\`\${names.map((name) => \`\${name}\`)}\`, get);`],
  ["an escape", 'await stage.json("ls\\x69t", get);'],
  ["a spread", "await stage.json(...step);"],
  ["a last write", "await stage.restartAfter({ lsit: post });"],
  ["a race", "await stage.amid(writes, connect);"],
  ["a bound method", "await stage.json.bind(stage)(name, get);"],
  ["a method in a variable", "const { json } = stage; await json.call(stage, name, get);"],
  ["a computed method", "await stage[method](name, get);"],
  ["a quoted method", 'await stage["json"]("lsit", get);'],
  ["a helper", "await ask(stage);", "export const ask = (it) => it.poll(`lsit`, get);"],
])("a label that may come from %s is no mistake", ([, step, helpers]) => {
  expect(mistakes(STEPS + step, READS_LSIT, helpers)).toEqual([]);
});

test.for([
  ["a computed label", "check: (record) => record.reply(name)"],
  ["a sum", 'check: (record) => record.reply("li" + "st")'],
  ["a label of the kit", 'check: (record) => record.labelled("done", "controller")'],
  ["a string or a comment", `check: (record) => say('record.body("lsit")', /* record.body("lsit") */ 1)`],
  ["a method of another object", 'check: (record) => page.status("lsit")'],
])("%s in a rule is no mistake", ([, check]) => {
  expect(mistakes(STEPS, check)).toEqual([]);
});

function findingFor(label, ...ends) {
  const reads = rule({ name: "reads", check: (record) => equal("the status", record.status(label), 200) });
  const program = contract({ scenarios: [scenario({ id: "A-1", rules: [reads] })] });
  const steps = [
    { kind: "reply", label: "add", status: 200 },
    { kind: "reply", label: "list", status: 200 },
    { kind: "open", label: "feed" },
  ];
  const entries = [...steps, ...ends.map((label) => ({ kind: "end", label }))];
  return program.check("A-1/reads", { entries: entries.map((entry, seq) => ({ ...entry, seq })) });
}

const notObserved = (reason) => ({ result: "blocked", code: "not-observed", reason });

test("once the scenario has ended, a blocked rule names the label that no step has", () => {
  const hint = 'The scenario ended with no step labelled "lsit". Its labels, nearest first: "list", "add", "feed".';
  expect(findingFor("lsit", "end")).toEqual(notObserved(`The record does not have an answer to "lsit". ${hint}`));
  expect(findingFor("list", "end")).toEqual({ result: "pass" });
});

test.for([
  ["the record was cut short", "lsit", []],
  ["the scenario was disturbed", "lsit", ["disturbed"]],
  ["a step of another kind has the label", "feed", ["end"]],
])("no label is called missing if %s", ([, label, ends]) => {
  expect(findingFor(label, ...ends)).toEqual(notObserved(`The record does not have an answer to "${label}".`));
});

test("a long list of labels is cut after the nearest", () => {
  const labels = Array.from({ length: 50 }, (_, number) => `visitor ${number}`);
  expect(listNearestFirst("vistor 42", labels)).toMatch(/^"visitor 42"(, "[^"]+"){7}, and 42 more$/);
});
