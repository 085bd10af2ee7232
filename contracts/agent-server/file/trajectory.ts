import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Seen,
} from "../../kit/index.ts";
import { httpStatusIs, noteOf } from "../checks.ts";
import { Chat, get, NO_SUCH_ID } from "../client.ts";
import { writeFiles } from "../files.ts";
import { realScenario } from "../real-scenario.ts";
import { Conversation } from "../schemas.ts";
import { unzip } from "../secret/markers.ts";
import { listLeftovers, printedLines, runLines } from "./shell.ts";
import { same } from "./table.ts";

const DOWNLOADS = ["server's", "conversation's"];
const PLANTED_KEY = "planted-value";

/** Files that the scenario puts into the conversation's folder in the store. Each has "planted" in its name. */
const KEPT = { "planted.txt": "a text\n", "planted/plain.json": '{ "a":  1 }', "planted/torn.json": '{ "a' };
const SETTINGS = JSON.stringify({ models: [{ api_key: PLANTED_KEY, model: "kept-value" }] });
const WITH_KEY = { "planted/key.json": SETTINGS, "planted/keys.jsonl": `{}\n\nnot JSON\n${SETTINGS}\n` };
const LEFT_OUT = { "acp/planted.txt": "a credential", "planted.tmp": "half a save" };

function folderName(record: Observed): string {
  return record.body("chat:create", Conversation).value.id.replaceAll("-", "");
}

/** The text of each file in the archive, by its path in the conversation's folder. */
function filesOf(record: Observed, label: string): Seen<Record<string, string>> {
  const { body, seq: at } = record.reply(label);
  const prefix = `${folderName(record)}/`;
  const files = unzip(record, { content: body, what: label, at }).map(({ what, content }) => {
    const name = what.slice(0, -` of ${label}`.length);
    return [name.startsWith(prefix) ? name.slice(prefix.length) : `../${name}`, content.text];
  });
  return { value: Object.fromEntries(files), at };
}

function isWhole(record: Observed, label: string): Finding {
  const { value, at } = filesOf(record, label);
  const holders = (note: string): number =>
    Object.values(value).filter((text) => text.includes(noteOf(record, note))).length;
  const found = {
    "has its message": holders("own note") > 0,
    "has the other's message": holders("other note") > 0,
    "outside its folder": Object.keys(value).filter((name) => name.startsWith("../")),
    planted: Object.keys(KEPT).map((name) => value[name]),
  };
  const expected = {
    "has its message": true,
    "has the other's message": false,
    "outside its folder": [],
    planted: Object.values(KEPT),
  };
  const attachment = `attachment; filename="${folderName(record)}.zip"`;
  return all(
    httpStatusIs(record, label, 200),
    same(`the ${label} trajectory`, { value: found, at }, expected),
    equal("the file's name", record.header(label, "content-disposition"), attachment),
  );
}

function hasPlantedFiles(record: Observed): Finding {
  return proof("the planted files in the trajectory", "planted.txt" in filesOf(record, "server's").value);
}

export const trajectory: Scenario = realScenario({
  id: "FILE-TRAJECTORY-001",
  title: "A trajectory has its conversation's stored files, and no other's",
  scope: "Two idle conversations. Files are planted in the store's folder of one, which is downloaded by both routes.",
  runs: 2,

  async drive(stage) {
    const chat = await Chat.start(stage);
    const other = await Chat.start(stage, { name: "other" });
    await chat.note("own note");
    await other.note("other note");
    // A request cannot name the data folder, which is also the server's home.
    const stored = chat.folder.replace("{{data}}", "$HOME");
    const planted = `${chat.workspace}/planted`;
    await writeFiles(stage, planted, { ...KEPT, ...WITH_KEY, ...LEFT_OUT });
    await runLines(stage, "plant", planted, [`cp -r . "${stored}"`]);

    await stage.request("server's", get(`/api/file/download-trajectory/${chat.id}`));
    await stage.request("unknown", get(`/api/file/download-trajectory/${NO_SUCH_ID}`));
    await stage.request("through other", get(`${other.path}/file/download-trajectory/${chat.id}`));
    await stage.request("malformed", get(`${chat.path}/file/download-trajectory/malformed`));
    // The server removes its copy just after the reply, which would disturb a second download.
    await listLeftovers(stage, "leftovers", planted, `"${stored}".zip`);
    await stage.request("conversation's", get(`${chat.path}/file/download-trajectory/${chat.id}`));
  },

  rules: [
    rule({
      name: "whole",
      promise:
        "A trajectory is a zip of one folder with its conversation's messages and files, and no other's messages",
      symptom: "A trajectory download lacked its conversation's messages or files, or had another conversation's",
      severity: "high",
      basis: "docs",
      wrongCases: DOWNLOADS.map((label) => edit.replace(label, "planted.txt", "planted.bak")),
      check: (record) => each(DOWNLOADS, (label) => isWhole(record, label)),
    }),
    rule({
      name: "no-private-files",
      promise: "A trajectory has neither the credentials of an ACP agent nor a file that is still being saved",
      symptom: "A trajectory download had an ACP agent's credentials, or a file that was still being saved",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.replace("server's", "/planted/key.json", "/acp/planted.json")],
      check(record) {
        const { value, at } = filesOf(record, "server's");
        const found = Object.keys(value).filter((name) => name.startsWith("acp/") || name.endsWith(".tmp"));
        return all(equal("as private files", { value: found, at }, []), hasPlantedFiles(record));
      },
    }),
    rule({
      name: "masks-keys",
      promise:
        "A stored file of JSON or JSON lines is in the trajectory with its API key masked, and its other fields kept",
      symptom: "A JSON file in a trajectory download showed an API key, or had lost its other fields",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.replace("server's", "planted/key.json", "planted/key.lost")],
      check(record) {
        const { value, at } = filesOf(record, "server's");
        return each(Object.keys(WITH_KEY), (name) => {
          const text = value[name] ?? "";
          const found = { "has the key": text.includes(PLANTED_KEY), "has the rest": text.includes("kept-value") };
          return same(name, { value: found, at }, { "has the key": false, "has the rest": true });
        });
      },
    }),
    rule({
      name: "refusals",
      promise: "The trajectory of an unknown conversation gets 404, and one through another conversation's route 422",
      symptom: "A trajectory download for an unknown or mismatched conversation got the wrong status",
      severity: "low",
      wrongCases: [edit.status("through other", 200)],
      check: (record) =>
        all(
          httpStatusIs(record, "unknown", 404),
          each(["through other", "malformed"], (label) => httpStatusIs(record, label, 422)),
          () => hasPlantedFiles(record),
        ),
    }),
    rule({
      name: "no-copy-left",
      promise: "Within 5 s of the download of a trajectory, the server keeps no copy of the archive",
      symptom: "The server kept a copy of a trajectory's archive after the download",
      severity: "medium",
      wrongCases: [edit.field("leftovers", "stdout", "trajectory.zip\n")],
      check: (record) => all(equal("as what is left", printedLines(record, "leftovers"), []), hasPlantedFiles(record)),
    }),
  ],
});
