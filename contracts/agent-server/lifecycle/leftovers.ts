import { all, edit, equal, proof, rule, type Scenario } from "../../kit/index.ts";
import { Chat, remove } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { realScenario } from "../real-scenario.ts";
import { onConversation } from "../surface.ts";

const HARMLESS = "gone or readable";

/**
 * A deletion also fails to empty the folder if the server writes an event meanwhile, as it does for a goal.
 * That is a race, and a read-only folder has the same effect in every run.
 */
function plantReadOnly(folder: string): string {
  return `cd "${folder}" && mkdir fixed && printf x > fixed/file && chmod 555 fixed`;
}

/** Writes the state of the folder to the file `state`. Then removes the folder, which could stop a later start. */
function inspectAndRemove(folder: string): string {
  return [
    `if [ ! -e "${folder}" ] || ls "${folder}/." > /dev/null; then printf '${HARMLESS}'; else printf unreadable; fi > state`,
    `chmod -R u+rwx "${folder}"`,
    `rm -rf "${folder}"`,
  ].join("; ");
}

export const leftovers: Scenario = realScenario({
  id: "STORE-DELETE-002",
  title: "A deletion that cannot remove every file does no harm to the store",
  scope: "A conversation is deleted while its stored folder has a read-only folder with one file.",
  // Outside the sandbox the server may run as root, whom no permission stops.
  sandbox: true,
  async drive(stage) {
    const chat = await Chat.start(stage);
    // A request cannot name `{{data}}`. The server's shell has the variable, and the id keeps `rm` to this one folder.
    const folder = `$OH_CONVERSATIONS_PATH/${chat.id.replaceAll("-", "")}`;
    await chat.shell(plantReadOnly(folder));
    await stage.file("planted", `${chat.folder}/fixed/file`);
    await stage.request("delete", remove(chat.path));
    await chat.shell(inspectAndRemove(folder));
    await chat.file("state");
  },
  rules: [
    noServerError("delete"),
    rule({
      name: "nothing-unreadable",
      promise: "A deletion that meets a file that it cannot remove leaves no folder that the server cannot read",
      symptom: "A deletion left a folder in the store that the server cannot read",
      severity: "high",
      status: "proposed",
      basis: "safety",
      judges: [onConversation("DELETE")],
      goodCase: edit.text("state", HARMLESS),
      check(record) {
        const { status } = record.reply("delete");
        return all(
          proof("a file in the read-only folder", record.found("planted").value === "x"),
          proof("a deletion that the server has tried", status === 200 || status >= 500),
          proof("the state of the conversation's folder", record.found("state").value !== null),
          () => equal("the conversation's folder", record.found("state"), HARMLESS),
        );
      },
    }),
  ],
});
