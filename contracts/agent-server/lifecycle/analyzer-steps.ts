import { all, type Finding, type Observed, type Stage } from "../../kit/index.ts";
import { type Answer, calling } from "../answers.ts";
import { chatStatusIs, didNotRun, fileHas } from "../checks.ts";
import { Chat } from "../client.ts";
import { WAITING } from "../confirm/pending.ts";

export const ANALYZER = { kind: "LLMSecurityAnalyzer" };

/** Without an analyzer every risk is unknown, and this policy then lets every action run. */
export function startTrusting(stage: Stage, name: string): Promise<Chat> {
  const policy = { kind: "ConfirmRisky", threshold: "MEDIUM", confirm_unknown: false };
  return Chat.start(stage, { name, tools: ["file_editor"], settings: { confirmation_policy: policy } });
}

/** The model writes a file, and rates the risk of that. */
export function writing(chat: Chat, name: string, risk: "LOW" | "MEDIUM" | "HIGH"): Answer {
  const path = `${chat.workspace}/${name}`;
  return calling("file_editor", { command: "create", path, file_text: "x", security_risk: risk });
}

/** The turn stopped for consent before it wrote the file of its own name. The file `allowed` shows that writes work. */
export function riskyWriteWaited(record: Observed, turn: string, allowed: string): Finding {
  return all(
    didNotRun(record, turn, "a risky file edit, which had no consent,"),
    () => chatStatusIs(record, turn, WAITING),
    () => fileHas(record, allowed, "x"),
  );
}
