/** Asks the model, with or without streaming, and tries again after a temporary failure. */
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import * as z from "zod";
import { faulty } from "./faults.ts";
import { type Llm, type ToolCall, Usage } from "./formats.ts";

const Part = z.object({
  content: z.string().nullish(),
  tool_calls: z
    .array(
      z.object({
        index: z.int(),
        id: z.string().optional(),
        function: z.object({ name: z.string().optional(), arguments: z.string() }),
      }),
    )
    .optional(),
});
const Completion = z.object({ choices: z.tuple([z.object({ message: Part })]), usage: Usage.nullish() });
const Chunk = z.object({ choices: z.array(z.object({ delta: Part })), usage: Usage.nullish() });

export interface Answer {
  text: string;
  readonly calls: ToolCall[];
  usage?: Usage | null | undefined;
}

/** Trying again will not help. */
class Refusal extends Error {}

function add(answer: Answer, { content, tool_calls = [] }: z.infer<typeof Part>): void {
  answer.text += content ?? "";
  for (const { index, id = "", function: piece } of tool_calls) {
    const begun = answer.calls[index];
    if (!begun) answer.calls[index] = { id, name: piece.name ?? "", arguments: piece.arguments };
    else if (!faulty("stream-loses-arguments")) begun.arguments += piece.arguments;
  }
}

async function readStream(response: IncomingMessage, answer: Answer, onText: (text: string) => void): Promise<void> {
  // Latin-1 stands in for a decoder that starts afresh with each chunk, which would mangle only when the chunks happen
  // to part.
  response.setEncoding(faulty("stream-splits-characters") ? "latin1" : "utf8");
  let unread = "";
  for await (const chunk of response) {
    const events = (unread + chunk).split("\n\n");
    unread = events.pop() ?? "";
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const { choices, usage } = Chunk.parse(JSON.parse(data));
      const delta = choices[0]?.delta ?? {};
      answer.usage ??= usage;
      add(answer, delta);
      if (delta.content) onText(delta.content);
    }
  }
  throw new Error("The stream was cut short.");
}

export interface CallOptions {
  /** The names of the tools that the model is offered. */
  readonly tools?: readonly string[];
  readonly signal?: AbortSignal | undefined;
  onText?(text: string, attempt: number): void;
}

export async function ask(
  llm: Llm,
  messages: readonly object[],
  { tools, signal, onText }: CallOptions = {},
): Promise<Answer> {
  const attempts = faulty("never-retries") ? 1 : Math.max(llm.num_retries, 1) + Number(faulty("retries-too-often"));
  const headers = { authorization: `Bearer ${llm.api_key}`, "content-type": "application/json" };
  const streaming = { stream: llm.stream, ...(llm.stream && { stream_options: { include_usage: true } }) };
  const offered = tools?.map((name) => ({ type: "function", function: { name } }));
  const body = JSON.stringify({ model: llm.model.replace("openai/", ""), messages, tools: offered, ...streaming });
  let text = "";
  for (let attempt = 1; ; attempt += 1) {
    const answer: Answer = { text, calls: [] };
    try {
      const call = request(`${llm.base_url}/chat/completions`, { method: "POST", headers, agent: false, signal });
      call.on("error", () => {}).end(body);
      const [response] = (await once(call, "response")) as [IncomingMessage];
      const { statusCode: status = 0 } = response;
      if (status !== 200) {
        response.resume();
        const problem = `The model answered ${status}.`;
        const isTemporary = status === 429 || status >= 500;
        throw isTemporary ? new Error(problem) : new Refusal(problem);
      }
      if (llm.stream) await readStream(response, answer, (piece) => onText?.(piece, attempt));
      else {
        const { choices, usage } = Completion.parse(await json(response));
        add(answer, choices[0].message);
        answer.usage = usage;
      }
      return answer;
    } catch (error) {
      if (error instanceof Refusal || attempt === attempts || signal?.aborted) throw error;
      if (faulty("retry-keeps-text")) text = answer.text;
    }
  }
}
