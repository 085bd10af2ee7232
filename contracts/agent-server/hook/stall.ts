import { all, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { inText, thinking } from "../answers.ts";
import { wasWritten } from "../checks.ts";
import { realScenario } from "../real-scenario.ts";
import { startWithHooks } from "./hooks.ts";

/** Waits for a file that only another request can write. The bound is short, since a faulty server stalls for so long. */
const WAITING = {
  command: "echo yes > waiting; until test -e other-request; do sleep 0.05; done; printf served > verdict",
  timeout: 2,
};

export const hookStall: Scenario = realScenario({
  id: "HOOK-STALL-001",
  title: "A slow hook holds up no other request",
  scope: "One hook before a tool, which waits for up to 2 s.",
  // A faulty server stalls. On this profile, few scenarios have to wait for that.
  profile: "own-settings",
  alone: true,

  async drive(stage) {
    const chat = await startWithHooks(stage, { pre_tool_use: [{ hooks: [WAITING] }] });
    // The model's answer is held, so that the hook cannot delay the reply to the question.
    const cue = await chat.hold("turn", thinking("Wait."), inText);
    await stage.release(cue);
    await stage.untilFile("waiting", `${chat.workspace}/waiting`);
    await chat.shell(": > other-request");
    await chat.settle("turn", cue, { calls: 2 });
    await chat.file("waiting", "began");
    await chat.file("verdict");
    await chat.delete("delete");
  },

  rules: [
    rule({
      name: "stalls-nothing",
      promise: "While a hook before a tool runs, the server serves another request within 2 s",
      symptom: "While a hook ran before a tool, the server did not answer another request within 2 s",
      severity: "high",
      status: "proposed",
      goodCase: edit.text("verdict", "served"),
      check: (record) =>
        all(
          wasWritten(record, "began"),
          equal("the other request, as the hook saw it, to be", record.found("verdict"), "served"),
        ),
    }),
  ],
});
