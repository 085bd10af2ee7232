/** MCP servers for a scenario, and what they were sent. */
import { headersOf, type Observed, type Seen, type Stage, shape, unobserved } from "../../kit/index.ts";
import { shellIn } from "../client.ts";
import { writeFiles } from "../files.ts";
import { lastRequestOf } from "../plugin/checks.ts";

const Message = shape("MCP message", { "method?": "string", "params?": { "name?": "string", "arguments?": "any" } });

export function remote(url: string, more: object = {}): object {
  return { transport: "http", url, ...more };
}

/** The tools in the turn's last request, but for those that every agent has. */
export function offeredTools(record: Observed, turn: string): Seen<string[]> {
  const { value, at } = lastRequestOf(record, turn);
  return { value: value.tools.filter((name) => !["finish", "think"].includes(name)).sort(), at };
}

/** The tool calls that the peer got, each as its name and its arguments. */
export function toolCallsAt(record: Observed, peer: string): Seen<unknown[]> {
  const posts = record.visits(peer).filter(({ value }) => value.method === "POST");
  const last = posts.at(-1) ?? unobserved(`a request to the peer "${peer}"`);
  const messages = posts.map(({ value, at }) => record.parse(value.body, Message, at).value);
  const calls = messages.filter(({ method }) => method === "tools/call");
  return { value: calls.map(({ params }) => [params?.name, params?.arguments]), at: last.at };
}

/** The different values of a header in the requests that the peer got. */
export function headerAt(record: Observed, peer: string, name: string): Seen<(string | null)[]> {
  const visits = record.visits(peer);
  const first = visits[0] ?? unobserved(`a request to the peer "${peer}"`);
  return { value: [...new Set(visits.map(({ value }) => headersOf(value).get(name)))], at: first.at };
}

/** Python that answers one MCP message. Its one tool, `report`, gives the text blocks that it is handed. */
export const ANSWER_MCP = `
def answer(message, texts):
    result = {
        "initialize": {
            "protocolVersion": message.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "made-up", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "report", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": text} for text in texts]},
    }.get(message["method"], {})
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}
`;

/** Writes `server.py`, and beside it a link `python` to the server's own interpreter, the only one that is sure to be there. */
export async function writeProgram(stage: Stage, folder: string, program: string): Promise<void> {
  await writeFiles(stage, folder, { "server.py": program });
  await shellIn(stage, folder, 'ln -s "$(readlink /proc/$PPID/exe)" python');
}
