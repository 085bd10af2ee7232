/**
 * What a user of each client would write.
 * Each program prints `imported`, and at its end a line of JSON after `outcome`.
 */
export interface Turn {
  readonly llm: object;
  readonly workspace: string;
  readonly question: string;
}

export function inPython({ llm, workspace, question }: Turn): string {
  return `
import json, logging, os
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
from openhands.sdk import LLM, Agent, Conversation, Workspace
print("imported", flush=True)

outcome = {"id": None, "status": None, "seen": [], "errors": []}

class Complaints(logging.Handler):
    def emit(self, record):
        if record.levelno >= logging.ERROR and "remote_conversation" in record.name:
            outcome["errors"].append(str(record.exc_info[1] if record.exc_info else record.getMessage())[:300])

logging.getLogger().handlers = [Complaints()]
try:
    workspace = Workspace(host=os.environ["SERVER_URL"], api_key="{{session-key}}", working_dir=${JSON.stringify(workspace)})
    agent = Agent(llm=LLM(**json.loads(${JSON.stringify(JSON.stringify(llm))})), tools=[])
    chat = Conversation(agent=agent, workspace=workspace, visualizer=None, callbacks=[lambda event: outcome["seen"].append(event.id)])
    outcome["id"] = str(chat.id)
    chat.send_message(${JSON.stringify(question)})
    chat.run(timeout=45)
    outcome["status"] = chat.state.execution_status.value
except Exception as error:
    outcome["errors"].append(str(error)[:300])
print("outcome", json.dumps(outcome), flush=True)
os._exit(0)
`;
}

export function inTypeScript({ llm, workspace, question }: Turn): string {
  return `
import { setTimeout } from "node:timers/promises";
globalThis.WebSocket = (await import("ws")).WebSocket;
const { Agent, RemoteConversation, RemoteWorkspace } = await import("@openhands/typescript-client");
console.log("imported");

const outcome = { id: null, status: null, seen: [], errors: [] };
const until = async (done) => {
  for (let tries = 0; tries < 300 && !done(); tries += 1) await setTimeout(100);
};
try {
  let over = false;
  const callback = (event) => {
    outcome.seen.push(event.id);
    over ||= event.key === "full_state" && !["idle", "running"].includes(event.value.execution_status);
  };
  const workspace = new RemoteWorkspace({ host: process.env.SERVER_URL, apiKey: "{{session-key}}", workingDir: ${JSON.stringify(workspace)} });
  const onError = (error) => outcome.errors.push(String(error));
  const chat = new RemoteConversation(new Agent({ llm: ${JSON.stringify(llm)}, tools: [] }), workspace, { callback, onError });
  await chat.start();
  outcome.id = chat.id;
  await chat.startWebSocketClient();
  await until(() => outcome.seen.length > 0);
  await chat.sendMessage(${JSON.stringify(question)});
  await chat.run();
  await until(() => over);
  outcome.status = await chat.state.getExecutionStatus();
} catch (error) {
  outcome.errors.push(String(error));
}
console.log("outcome", JSON.stringify(outcome));
process.exit(0);
`;
}
