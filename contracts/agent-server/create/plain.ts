import { all, edit, equal, rule, type Scenario, shape } from "../../kit/index.ts";
import { answerTo, inText } from "../answers.ts";
import { Chat, get } from "../client.ts";
import { cueOf } from "../history.ts";
import { realScenario } from "../real-scenario.ts";
import { SideAnswer } from "../schemas.ts";

const Created = shape("new conversation", { execution_status: "string", confirmation_policy: { kind: "string" } });

export const plainCreation: Scenario = realScenario({
  id: "CREATE-PLAIN-001",
  title: "A conversation with no optional field begins idle, and takes a turn",
  scope: "One turn that ends in a text.",

  async drive(stage) {
    const chat = await Chat.start(stage);
    await chat.turn("turn", inText);
    await stage.request("final answer", get(`${chat.path}/agent_final_response`));
  },

  rules: [
    rule({
      name: "begins-idle",
      promise: "A conversation that is created with no message and no policy is idle, and asks for no consent",
      symptom: "A new conversation with no message and no policy was not idle, or was set to ask for consent",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("chat:create", "execution_status", "running")],
      check(record) {
        const { value, at } = record.body("chat:create", Created);
        return all(
          equal("the status", { value: value.execution_status, at }, "idle"),
          equal("the policy", { value: value.confirmation_policy.kind, at }, "NeverConfirm"),
        );
      },
    }),
    rule({
      name: "final-answer",
      promise: "The final response of a conversation is the model's last answer",
      symptom: "A conversation's final response was not the model's last answer",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.field("final answer", "response", "")],
      check(record) {
        const { value, at } = record.body("final answer", SideAnswer);
        return equal("the final response", { value: value.response, at }, answerTo(cueOf(record, "turn")));
      },
    }),
  ],
});
