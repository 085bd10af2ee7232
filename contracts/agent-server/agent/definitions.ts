import {
  all,
  edit,
  equal,
  type Finding,
  type Observed,
  proof,
  rule,
  type Scenario,
  type Seen,
} from "../../kit/index.ts";
import { inText } from "../answers.ts";
import { workspaceOf } from "../client.ts";
import { writeFiles } from "../files.ts";
import { realScenario } from "../real-scenario.ts";
import { creationField } from "../surface.ts";
import { callOf, MODEL_CALL, replyHas, textsIn } from "./reading.ts";
import { saying } from "./replies.ts";
import { agentName, delegating, startDelegator } from "./task-steps.ts";

const PROMPTS = ["SENT-BY-ANN", "SENT-BY-BOB", "FILE-OF-ANN", "FILE-OF-BOB", "OWN-RUNNER", "TEXT-OF-SKILL"];
const SECOND_CALL = { ...MODEL_CALL, index: 1 };

/** The second model call of the turn, which is the sub-agent's, has this prompt and none of the others. */
function runsWith(record: Observed, turn: string, prompt: string): Finding {
  return equal("the sub-agent's prompt", textsIn(callOf(record, turn, 1), ...PROMPTS), [prompt]);
}

function offers(record: Observed, turn: string, text: string): Seen<boolean> {
  const { at } = callOf(record, turn, 0);
  const call = record.modelCalls().find((seen) => seen.at === at);
  return { value: call?.value.request.text.includes(text) ?? false, at };
}

export const definitions: Scenario = realScenario({
  id: "AGENT-DEFINITION-001",
  title: "Each conversation delegates to its own sub-agents",
  scope:
    "Two conversations in two projects, whose sub-agents have the same names. One takes a built-in name, one a missing skill.",

  async drive(stage) {
    const sent = agentName(stage, "sent");
    const filed = agentName(stage, "filed");
    const skilled = agentName(stage, "skilled");
    const secluded = agentName(stage, "secluded");
    await writeFiles(stage, workspaceOf(stage, "ann"), {
      [`.agents/agents/${filed}.md`]: "FILE-OF-ANN",
      ".agents/agents/bash-runner.md": "OWN-RUNNER",
      ".agents/agents/broken.md": "---\nname: [\n---\n",
      ".agents/skills/house-style.md": "TEXT-OF-SKILL",
    });
    await writeFiles(stage, workspaceOf(stage, "bob"), { [`.agents/agents/${filed}.md`]: "FILE-OF-BOB" });

    const ann = await startDelegator(stage, "ann", [
      { name: skilled, skills: ["house-style"] },
      { name: sent, system_prompt: "SENT-BY-ANN" },
      { name: secluded, description: "KNOWN-ONLY-TO-ANN" },
    ]);
    const turns = { "ann sent": sent, "ann filed": filed, "ann runner": "bash-runner", "ann skilled": skilled };
    for (const [label, name] of Object.entries(turns)) await ann.turn(label, delegating(name), saying("Done."), inText);

    const bob = await startDelegator(stage, "bob", [{ name: sent, system_prompt: "SENT-BY-BOB" }]);
    await bob.turn("bob sent", delegating(sent), saying("Done."), inText);
    await bob.turn("bob filed", delegating(filed), saying("Done."), inText);

    const unskilled = { [`.agents/agents/${agentName(stage, "unskilled")}.md`]: "---\nskills: no-such-skill\n---\n" };
    await writeFiles(stage, workspaceOf(stage, "cleo"), unskilled);
    const cleo = await startDelegator(stage, "cleo", []);
    await stage.request("first message", cleo.noteRequest("first message"));
  },

  rules: [
    rule({
      name: "sent-and-filed",
      promise:
        "A conversation can delegate to a sub-agent from its agent_definitions, and to one from its project's files",
      symptom: "A conversation could not delegate to a sub-agent from its agent_definitions or its project's files",
      severity: "high",
      basis: "docs",
      judges: [creationField("agent_definitions")],
      wrongCases: [edit.replace("ann filed", "FILE-OF-ANN", "", MODEL_CALL)],
      check: (record) => all(runsWith(record, "ann sent", "SENT-BY-ANN"), runsWith(record, "ann filed", "FILE-OF-ANN")),
    }),
    rule({
      name: "missing-skill-harms-nothing",
      promise: "A conversation takes a message even if an agent file of its project names a skill that does not exist",
      symptom: "A conversation did not take a message because an agent file named a skill that does not exist",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("first message", 500)],
      check: (record) => replyHas(record, "first message", { success: true }),
    }),
    rule({
      name: "own-definition",
      promise:
        "A conversation's entry in agent_definitions is used, even if another conversation has sent one of that name",
      symptom: "A conversation did not get its own sub-agent when another conversation had defined one of that name",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("bob sent", "SENT-BY-ANN", "SENT-BY-BOB", MODEL_CALL),
      wrongCases: [edit.replace("bob sent", "SENT-BY-BOB", "SENT-BY-ANN", MODEL_CALL)],
      check: (record) => runsWith(record, "bob sent", "SENT-BY-BOB"),
    }),
    rule({
      name: "own-file",
      promise: "A project's agent file is used, even if another project has an agent file of that name",
      symptom: "A project did not get its own agent file when another project had one of that name",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("bob filed", "FILE-OF-ANN", "FILE-OF-BOB", MODEL_CALL),
      wrongCases: [edit.replace("bob filed", "FILE-OF-BOB", "FILE-OF-ANN", MODEL_CALL)],
      check: (record) => runsWith(record, "bob filed", "FILE-OF-BOB"),
    }),
    rule({
      name: "not-offered-to-others",
      promise: "The sub-agents in one conversation's agent_definitions are not offered to another conversation's model",
      symptom: "One conversation's sub-agents were offered to the model of another conversation",
      severity: "critical",
      status: "proposed",
      goodCase: edit.replace("bob sent", "KNOWN-ONLY-TO-ANN", "GONE", MODEL_CALL),
      wrongCases: [edit.replace("bob sent", "GONE", "KNOWN-ONLY-TO-ANN", MODEL_CALL)],
      check: (record) =>
        all(
          equal("that the other's sub-agent is offered:", offers(record, "bob sent", "KNOWN-ONLY-TO-ANN"), false),
          proof("a sub-agent that is offered to its owner", offers(record, "ann sent", "KNOWN-ONLY-TO-ANN").value),
        ),
    }),
    rule({
      name: "file-hides-built-in",
      promise: "A project's agent file is used in place of the built-in sub-agent of that name, as the list says",
      symptom: "A project's agent file was not used in place of the built-in sub-agent of the same name",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: edit.field("ann runner", "messages.0.content", "OWN-RUNNER", SECOND_CALL),
      wrongCases: [edit.replace("ann runner", "OWN-RUNNER", "", MODEL_CALL)],
      check: (record) => runsWith(record, "ann runner", "OWN-RUNNER"),
    }),
    rule({
      name: "project-skill",
      promise: "A sub-agent from agent_definitions gets the project's skills that its definition names",
      symptom: "A sub-agent did not get the project's skill that its entry in agent_definitions names",
      severity: "medium",
      basis: "docs",
      status: "proposed",
      goodCase: edit.field("ann skilled", "messages.0.content", "TEXT-OF-SKILL", SECOND_CALL),
      wrongCases: [edit.replace("ann skilled", "TEXT-OF-SKILL", "", MODEL_CALL)],
      check: (record) => runsWith(record, "ann skilled", "TEXT-OF-SKILL"),
    }),
  ],
});
