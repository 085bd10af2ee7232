import { all, each, edit, equal, type Finding, type Observed, proof, rule, type Scenario } from "../../kit/index.ts";
import { inText, running } from "../answers.ts";
import { didNotRun, fileHas, httpStatusIs, wasServed, wasWritten } from "../checks.ts";
import { ALWAYS_CONFIRM, Chat, get, message, model, post, remove } from "../client.ts";
import { modelCallCountIs } from "../model-requests.ts";
import { realScenario } from "../real-scenario.ts";
import { onConversation } from "../surface.ts";

const READS = ["", "/runtime", "/agent_final_response", "/events/search", "/events/count", "/events/some-id"];
const ACTIONS: Readonly<Record<string, object>> = {
  "/run": {},
  "/runtime/reprovision": {},
  "/events": message("Is anybody there?"),
  "/events/respond_to_confirmation": { accept: true },
  "/secrets": { secrets: { NAME: "some value" } },
  "/confirmation_policy": { policy: ALWAYS_CONFIRM },
  "/security_analyzer": { security_analyzer: null },
  "/ask_agent": { question: "Is anybody there?" },
  "/condense": {},
  "/fork": {},
  "/navigate": {},
};
const STOPS = ["/pause", "/interrupt"];

function allNotFound(record: Observed, labels: readonly string[]): Finding {
  return all(
    each(labels, (label) => httpStatusIs(record, label, 404)),
    proof("a read of a conversation that was not deleted", wasServed(record, "read other")),
  );
}

export const deletedChat: Scenario = realScenario({
  id: "STORE-DELETE-001",
  title: "A deleted conversation is gone for every route, and leaves its workspace",
  scope: "A conversation is deleted during a model call whose answer is a command. Then each of its routes is asked.",
  async drive(stage) {
    const chat = await Chat.start(stage, { tools: ["terminal"] });
    const other = await Chat.start(stage, { name: "other" });
    await chat.shell("printf x > kept");
    const cue = await chat.hold("turn", running("printf x > ran"), inText);
    await stage.file("stored before", `${chat.folder}/meta.json`);
    await chat.delete("delete");
    await stage.release(cue);

    for (const route of READS) await stage.request(`GET ${route}`, get(chat.path + route));
    const actions = { ...ACTIONS, "/switch_llm": { llm: await model(stage, "next") } };
    for (const [route, body] of Object.entries(actions)) await stage.request(route, post(chat.path + route, body));
    for (const route of STOPS) await stage.request(route, post(chat.path + route));
    await stage.request("rename", post(chat.path, { title: "A title" }, "PATCH"));
    await stage.request("delete again", remove(chat.path));

    // A run that had survived would go on before another conversation's whole turn is over.
    await other.turn("clock", inText);
    await stage.request("read other", get(other.path));
    for (const name of ["meta.json", "base_state.json"]) await stage.file(name, `${chat.folder}/${name}`);
    for (const name of ["kept", "ran"]) await chat.file(name);
  },
  rules: [
    rule({
      name: "routes-say-404",
      promise: "A read of a deleted conversation, a message to it, a run and a change of its settings each get 404",
      symptom: "A read, a message, a run or a change of settings for a deleted conversation did not get 404",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("/secrets", 200), edit.status("GET /runtime", 200)],
      check: (record) =>
        allNotFound(record, [...READS.map((route) => `GET ${route}`), ...Object.keys(ACTIONS), "/switch_llm"]),
    }),
    rule({
      name: "stops-say-404",
      promise: "A pause, an interrupt, a new title and a second deletion of a deleted conversation each get 404",
      symptom: "A pause, an interrupt, a new title or a second deletion for a deleted conversation did not get 404",
      severity: "low",
      status: "proposed",
      basis: "docs",
      wrongCases: [{ release: "1.57.0" }, edit.status("rename", 200)],
      check: (record) => allNotFound(record, [...STOPS, "rename", "delete again"]),
    }),
    rule({
      name: "run-ends",
      promise: "A deletion ends the conversation's run: no command starts, and the model is not called again",
      symptom: "A command started, or the model was called, after the conversation was deleted",
      severity: "critical",
      judges: [onConversation("DELETE")],
      wrongCases: [edit.text("ran", "x")],
      check: (record) =>
        all(
          didNotRun(record, "ran", "the command of a deleted conversation"),
          modelCallCountIs(record, "turn", 1),
          wasWritten(record, "kept"),
        ),
    }),
    rule({
      name: "store-is-removed",
      promise: "A deletion removes the conversation's stored files, and keeps the files of its workspace",
      symptom: "A deletion left the conversation's stored files behind, or removed files of its workspace",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.text("base_state.json", "{}"), edit.text("kept", null)],
      check: (record) =>
        all(
          each(["meta.json", "base_state.json"], (name) => equal(`in ${name}`, record.found(name), null)),
          fileHas(record, "kept", "x"),
          proof("a stored file before the deletion", record.found("stored before").value !== null),
        ),
    }),
  ],
});
