import {
  all,
  broken,
  each,
  equal,
  HOLDS,
  type Observed,
  type Rule,
  rule,
  type Scenario,
  type Seen,
  scenario,
  unobserved,
} from "../../kit/index.ts";
import { answerTo, byFinishing } from "../answers.ts";
import { Chat, model } from "../client.ts";
import { describe, history, holdsTurn } from "../history.ts";
import { inPython, inTypeScript, type Turn } from "./programs.ts";

interface Outcome {
  readonly id: string | null;
  readonly status: string | null;
  /** The ids of the events that reached the client's callback. */
  readonly seen: readonly string[];
  readonly errors: readonly string[];
}

/** The contract's own program prints this line, so the line needs no schema. */
function outcomeIn(output: string): Outcome | undefined {
  const line = /^outcome (\{.*\})$/m.exec(output)?.[1];
  return line ? (JSON.parse(line) as Outcome) : undefined;
}

function outcomeOf(record: Observed): Seen<Outcome> {
  const { value: output, at } = record.found("client");
  if (!output?.includes("imported")) unobserved("a client that could be loaded");
  return { value: outcomeIn(output) ?? { id: null, status: null, seen: [], errors: ["it did not finish"] }, at };
}

function released(id: string, client: string, program: (turn: Turn) => string, status: Rule["status"]): Scenario {
  return scenario({
    id,
    // Loading the Python client is most of a start of the server.
    // The client makes the requests, and this rule reads only the scenario's own.
    without: ["usage-equals-witness"],
    cost: client.startsWith("python") ? 0.5 : undefined,
    title: `The released client ${client} completes a turn`,
    scope:
      "The client creates a conversation, listens to its socket, sends a message and starts a run. The turn ends in `finish`.",
    client,
    sandbox: true,
    stoppedBy: ["pages-malformed"],
    async drive(stage) {
      const question = `question-${stage.nonce("turn")}`;
      const llm = await model(stage, "agent");
      // These clients leave titles on, and the request for a title quotes the question.
      // So the question gets two answers.
      const answer = byFinishing(answerTo(question));
      await stage.script("turn", question, [answer, answer]);
      const workspace = `{{storage}}/workspace/${stage.nonce("workspace")}`;
      const outcome = outcomeIn(await stage.client("client", program({ llm, workspace, question })));
      const conversation = outcome?.id ?? (await Chat.start(stage)).id;
      await new Chat(stage, conversation, workspace).history("saved");
    },
    rules: [
      rule({
        name: "completes-turn",
        promise: "The released client sees its turn finish, and the turn is in the saved history",
        symptom: "A released client did not see its turn finish, or the turn was not saved",
        severity: "high",
        status,
        basis: "docs",
        wrongCases: ["answer-not-stored"],
        check(record) {
          const { value, at } = outcomeOf(record);
          const finished = equal(
            "from the client the status",
            { value: value.status ?? value.errors[0], at },
            "finished",
          );
          return all(finished, holdsTurn(record, "turn", history(record, "saved")));
        },
      }),
      rule({
        name: "understands-events",
        promise:
          "The released client reports no error, and each message, action and observation reaches the client's callback",
        symptom: "A released client reported an error, or did not pass one of the server's events to its callback",
        severity: "high",
        status,
        basis: "docs",
        wrongCases: ["live-drops-event", ...(program === inPython ? ["events-have-new-field"] : [])],
        check(record) {
          const { value, at } = outcomeOf(record);
          if (value.errors[0]) return broken("no error in the client", value.errors[0], at);
          const events = history(record, "saved").events.filter(({ event }) =>
            /^(Message|Action|Observation)Event$/.test(event.kind),
          );
          return each(events, (placed) =>
            value.seen.includes(placed.event.id)
              ? HOLDS
              : broken(`${describe(placed)} in the callback`, "no such event", placed.at, at),
          );
        },
      }),
    ],
  });
}

export const python: Scenario = released("CLIENT-PYTHON-001", "python-1.58.2", inPython, "required");
export const oldPython: Scenario = released("CLIENT-PYTHON-002", "python-1.29.0", inPython, "proposed");
export const typescript: Scenario = released("CLIENT-TYPESCRIPT-001", "typescript-1.61.0", inTypeScript, "required");
