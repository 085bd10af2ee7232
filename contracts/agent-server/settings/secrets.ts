import { all, each, edit, equal, rule, type Scenario, TEXT } from "../../kit/index.ts";
import { get, remove } from "../client.ts";
import { marker, markerOf } from "../secret/markers.ts";
import { BODY, listIs, namesAre, repliesAre } from "./replies.ts";
import { MASK, putSecret, SECRETS, send } from "./routes.ts";
import { storeScenario } from "./settings-scenario.ts";

const LONGEST_NAME = "kept".padEnd(64, "n");
/** The last has the prefix by which the server knows an encrypted value. */
const VALUES = {
  kept_lines: ' naïve "東京" 🧪\r\nsecond line\n',
  [LONGEST_NAME]: "0",
  kept_token: "gAAAAABa-token-of-another-system",
};
const TOKEN = `${SECRETS}/kept_key`;

export const secretStore: Scenario = storeScenario({
  id: "SETTINGS-SECRETS-001",
  title: "The secret store gives back exactly what was put in",
  scope: "Awkward names and values, overlapping writes, and refused writes.",
  stores: ["secrets"],

  async drive(stage) {
    await send(stage, {
      put: putSecret("kept_key", marker(stage, "old"), "The old one"),
      "put another": putSecret("kept_other", marker(stage, "other")),
      replace: putSecret("kept_key", marker(stage, "new"), "The new one"),
      "put mask": putSecret("kept_key", MASK),
      "put blank": putSecret("kept_key", " \n"),
      "put dash": putSecret("kept-dash", "x"),
      "put long": putSecret(`${LONGEST_NAME}n`, "x"),
      "get bad name": get(`${SECRETS}/1kept`),
      "delete bad name": remove(`${SECRETS}/1kept`),
      list: get(SECRETS),
      "plain value": get(TOKEN),
    });
    await Promise.all(
      Object.entries(VALUES).map(([name, value]) => stage.request(`put ${name}`, putSecret(name, value))),
    );
    await send(stage, {
      delete: remove(TOKEN),
      "delete again": remove(TOKEN),
      "plain deleted": get(TOKEN),
      "list after": get(SECRETS),
    });
    for (const name of Object.keys(VALUES)) await stage.request(`get ${name}`, get(`${SECRETS}/${name}`));
    await stage.request("put line break", putSecret("kept_break\n", "x"));
  },

  rules: [
    rule({
      name: "lists",
      promise: "The secret store answers and lists each secret once, with its name and its latest description only",
      symptom: "The secret store did not give each secret once, with only its name and its latest description",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("list", "The new one", "The old one")],
      check(record) {
        const replaced = { name: "kept_key", description: "The new one" };
        const other = { name: "kept_other", description: null };
        return all(repliesAre(record, { replace: { [BODY]: replaced }, "put another": { [BODY]: other } }), () =>
          listIs(record, "list", "secrets", [replaced, other]),
        );
      },
    }),
    rule({
      name: "latest-value",
      promise: "A stored secret reads as its last accepted value in plain text, also after refused writes",
      symptom: "A stored secret did not read as its last accepted value",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("plain value", MASK), edit.header("plain value", "content-type", "text/html")],
      check: (record) =>
        all(
          equal("the secret", record.body("plain value", TEXT), markerOf(record, "new")),
          equal("the content type", record.header("plain value", "content-type"), "text/plain; charset=utf-8"),
        ),
    }),
    rule({
      name: "exact-values",
      promise: "Secrets that are stored at the same time all read back exactly, whatever characters they have",
      symptom: "One of several secrets that were stored at the same time was lost or changed",
      severity: "high",
      wrongCases: [edit.replace("get kept_lines", " naïve", "naïve"), edit.status("get kept_token", 404)],
      check: (record) =>
        each(Object.entries(VALUES), ([name, value]) => equal(`as ${name}`, record.body(`get ${name}`, TEXT), value)),
    }),
    rule({
      name: "refuses",
      promise: "The secret store answers 422 to a blank or masked value, and to a name that is not a variable's name",
      symptom: "The secret store did not answer 422 to a blank or masked value, or to an invalid name",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("put mask", 200)],
      check: (record) =>
        repliesAre(record, {
          put: 200,
          "put mask": 422,
          "put blank": 422,
          "put dash": 422,
          "put long": 422,
          "get bad name": 422,
          "delete bad name": 422,
        }),
    }),
    rule({
      name: "deletes-one",
      promise: "A deleted secret gets 404 from then on, and the other secrets stay",
      symptom: "A deleted secret could still be read, or its deletion removed another secret",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("plain deleted", 200), edit.field("list after", "secrets", [])],
      check: (record) =>
        all(
          repliesAre(record, { delete: { [BODY]: { deleted: true } }, "delete again": 404, "plain deleted": 404 }),
          () => namesAre(record, "list after", "secrets", ["kept_other", ...Object.keys(VALUES)]),
        ),
    }),
    rule({
      name: "no-line-break",
      promise: "The secret store answers 422 to a name that ends in a line break",
      symptom: "The secret store did not answer 422 to a name that ends in a line break",
      severity: "low",
      basis: "docs",
      status: "proposed",
      goodCase: edit.status("put line break", 422),
      check: (record) => repliesAre(record, { put: 200, "put line break": 422 }),
    }),
  ],
});
