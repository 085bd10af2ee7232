import { all, broken, edit, type Finding, HOLDS, type Observed, rule } from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { chatStatusIs, completesTurn, entryNumberOf } from "../checks.ts";
import { get } from "../client.ts";
import { modelCallsOf } from "../model-requests.ts";
import type { Guarantee } from "./cross.ts";
import { letTimePass, scriptTurn } from "./turns.ts";

const READS = ["/events/search", "/events/count", "/agent_final_response"];

function noCallBeforeRun(record: Observed): Finding {
  const asked = entryNumberOf(record, "request", "run");
  const early = modelCallsOf(record, "turn").find(({ at }) => at < asked);
  return early ? broken("no model call before a client asks for a run", "a call", early.at, asked) : HOLDS;
}

export const noRunUnasked: Guarantee = {
  family: "RUN",
  number: "001",
  title: "a message with `run` set to false waits for a run",
  scope:
    "A message with `run` set to false, reads of the conversation, and then a run. A socket connects, replays the history, and sends its key again and a frame that is not JSON. A fork is made after the message.",

  async drive(stage, path) {
    const { cue, calls } = await scriptTurn(stage, path, "turn", [inText]);
    const chat = await path.start(stage, {}, { cue, run: false });
    for (const route of READS) await stage.request(route, get(chat.path + route));
    await letTimePass(stage);
    await chat.status("waiting");
    await chat.resume("run");
    await chat.settle("turn", cue, { calls, patient: true });
    await chat.history("saved");
  },

  rules: [
    rule({
      name: "none-unasked",
      promise: "a message with `run` set to false starts no run until a client asks for one",
      symptom: "a message with `run` set to false started a run",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.move("turn", "clock"), edit.field("waiting:status", "execution_status", "error")],
      check: (record) => all(noCallBeforeRun(record), () => chatStatusIs(record, "waiting", "idle")),
    }),
    rule({
      name: "answered-when-asked",
      promise: "a message with `run` set to false is stored once, and is answered once a client has asked for a run",
      symptom: "a message with `run` set to false was not stored once, or not answered by a later run",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.replace("saved", "question-{{nonce:turn}}", ""),
        edit.field("turn:status", "execution_status", "error"),
      ],
      check: (record) => completesTurn(record, "turn"),
    }),
  ],
};
