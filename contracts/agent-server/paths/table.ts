/** Every promise is tried on every path, and is required there, but for the cells that are named here. */
import { edit } from "../../kit/index.ts";
import { WAITING } from "../confirm/pending.ts";
import { deletion, interruption } from "./cancellation.ts";
import { consent, NO_RUNS } from "./consent.ts";
import type { Broken, LeftOut, Table } from "./cross.ts";
import { durability } from "./durability.ts";
import {
  CHAT,
  CREATION,
  MESSAGES,
  MESSAGES_STREAM,
  PATHS,
  type Path,
  RESPONSES,
  RESPONSES_STREAM,
  STREAM,
  SUBAGENT,
} from "./paths.ts";
import { masking, secrecy } from "./secrecy.ts";
import { noRunUnasked } from "./unasked.ts";

const STREAMED = [STREAM, RESPONSES_STREAM, MESSAGES_STREAM];
const OTHER_APIS = [RESPONSES, RESPONSES_STREAM, MESSAGES, MESSAGES_STREAM];

function allBut(...paths: Path[]): Path[] {
  return PATHS.filter((path) => !paths.includes(path));
}

const LEFT_OUT: LeftOut[] = [
  { of: consent, on: [CHAT], because: "CONFIRM-ANSWER-001 has this cell." },
  { of: consent, on: allBut(SUBAGENT), rules: ["delegation-waits"], because: "No other path has a delegation." },
  {
    of: consent,
    on: [SUBAGENT],
    rules: ["accepted-runs-once", "rejected-never-runs"],
    because: "No route shows a sub-agent's action to the user, so there is nothing to accept or to reject.",
  },

  {
    of: secrecy,
    on: [CHAT],
    rules: ["output-not-sent-to-model"],
    because: "SECRET-LEAK-001 has this cell.",
  },
  {
    of: secrecy,
    on: allBut(...STREAMED),
    rules: ["legacy-deltas-masked", "session-deltas-masked"],
    because: "Only a stream has deltas.",
  },
  {
    of: secrecy,
    on: [SUBAGENT],
    rules: ["output-masked", "reasoning-masked"],
    because: "Of a sub-agent's events, only the answer is in the conversation's history.",
  },
  {
    of: secrecy,
    on: OTHER_APIS,
    rules: ["reasoning-masked"],
    because: "These APIs sign the reasoning, so the server keeps it unchanged on purpose.",
  },
  {
    of: secrecy,
    on: allBut(CHAT),
    rules: ["comment-masked", "finish-masked"],
    because: "The plainest path breaks these rules, and the other paths would only repeat that finding.",
  },

  { of: deletion, on: OTHER_APIS, because: "A deletion cancels a call as an interrupt does, which has these cells." },

  { of: noRunUnasked, on: [CHAT], because: "RUN-ONCE-001 has this cell." },
  { of: noRunUnasked, on: [STREAM, ...OTHER_APIS, SUBAGENT], because: "These paths begin only inside a run." },

  { of: durability, on: [CHAT], because: "WS-RESTART-001 and STORE-KILL-001 have this cell." },
  {
    of: durability,
    on: [RESPONSES_STREAM, MESSAGES_STREAM],
    because: "What is stored depends on the API and on streaming, and each of those has a cell.",
  },
];

/** What release 1.58.2 breaks. docs/findings.md says how. */
const BROKEN: Broken[] = [
  {
    of: consent,
    on: [SUBAGENT],
    rule: "waits-for-consent",
    goodCase: [edit.text("before consent", NO_RUNS), edit.field("asked:status", "execution_status", WAITING)],
  },

  { of: secrecy, on: [SUBAGENT], rule: "output-not-sent-to-model", goodCase: masking("turn", "viewed") },
  { of: secrecy, on: [CHAT], rule: "comment-masked", goodCase: masking("*", "commented") },
  { of: secrecy, on: [CHAT], rule: "finish-masked", goodCase: masking("*", "finished") },
  {
    of: secrecy,
    on: STREAMED,
    rule: "legacy-deltas-masked",
    goodCase: [...masking("legacy", "answered"), ...masking("legacy", "reasoned"), ...masking("legacy", "commented")],
  },

  { of: interruption, on: [SUBAGENT], rule: "held-action-never-runs", goodCase: [edit.text("late", null)] },
  { of: deletion, on: [SUBAGENT], rule: "held-action-never-runs", goodCase: [edit.text("late", null)] },
  { of: deletion, on: [SUBAGENT], rule: "answered-during-call", goodCase: [edit.move("stop", "provider")] },

  {
    of: noRunUnasked,
    on: [CREATION],
    rule: "none-unasked",
    goodCase: [edit.move("turn", "turn:status"), edit.field("waiting:status", "execution_status", "idle")],
  },
];

export const TABLE: Table = {
  // Durability comes last, since its scenarios wait for the shared restart.
  guarantees: [deletion, interruption, consent, secrecy, noRunUnasked, durability],
  paths: PATHS,
  leftOut: LEFT_OUT,
  broken: BROKEN,
};
