import { all, each, edit, rule, type Scenario } from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { Chat, get, NO_SUCH_ID } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { realScenario } from "../real-scenario.ts";
import { eachGot, replyHas } from "./replies.ts";

const UNKNOWN = `/api/conversations/${NO_SUCH_ID}`;

export const editorOff: Scenario = realScenario({
  id: "SERVER-EDITOR-001",
  title: "A server whose VS Code is turned off says so",
  scope: "The routes of the server and of one conversation.",

  async drive(stage) {
    const chat = await Chat.start(stage);
    for (const [whose, base] of Object.entries({ server: "/api", conversation: chat.path, unknown: UNKNOWN })) {
      await stage.request(`status of ${whose}`, get(`${base}/vscode/status`));
      await stage.request(`url of ${whose}`, get(`${base}/vscode/url`));
    }
    await stage.request("other folder", get(`${chat.path}/vscode/url?workspace_dir={{storage}}`));
  },

  rules: [
    noServerError("url of"),
    rule({
      name: "says-disabled",
      promise:
        "With VS Code turned off, its status is neither enabled nor running, and a request for its address gets 503",
      symptom: "With VS Code turned off, its status said otherwise, or a request for its address did not get 503",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("status of conversation", "enabled", true), edit.status("url of server", 200)],
      check: (record) =>
        each(["server", "conversation"], (whose) =>
          all(replyHas(record, `status of ${whose}`, { enabled: false, running: false }), () =>
            httpStatusIs(record, `url of ${whose}`, 503),
          ),
        ),
    }),
    rule({
      name: "stays-in-conversation",
      promise:
        "The VS Code routes of a conversation refuse an unknown conversation, and a folder outside the workspace",
      symptom:
        "A conversation's VS Code route did not refuse an unknown conversation or a folder outside the workspace",
      severity: "high",
      wrongCases: [edit.status("status of unknown", 200), edit.status("other folder", 503)],
      check: (record) =>
        all(
          eachGot(record, 404, ["status of unknown", "url of unknown"]),
          () => httpStatusIs(record, "other folder", 422),
          () => replyHas(record, "status of conversation", { running: false }),
        ),
    }),
  ],
});
