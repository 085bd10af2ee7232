/** The official clients of the three model APIs behind one interface. They only ever get the provider's address. */
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const SYSTEM = "Be brief.";
const TOOL = { name: "add", description: "Adds two numbers." };
const PARAMETERS = { type: "object", properties: { a: { type: "number" }, b: { type: "number" } } };

function chatCompletions({ url, ...options }) {
  const { completions } = new OpenAI({ baseURL: `${url}/v1`, ...options }).chat;
  return async (history, { stream, tools = true, model = "m", onText = () => {} }) => {
    const request = {
      model,
      messages: [{ role: "system", content: SYSTEM }, ...history],
      tools: tools ? [{ type: "function", function: { ...TOOL, parameters: PARAMETERS } }] : undefined,
    };
    const { choices, usage } = stream
      ? await completions
          .stream({ ...request, stream_options: { include_usage: true } })
          .on("content", onText)
          .finalChatCompletion()
      : await completions.create(request);
    const [{ message }] = choices;
    const calls = message.tool_calls ?? [];
    return {
      text: message.content ?? "",
      reasoning: message.reasoning_content,
      calls: calls.map((call) => [call.function.name, JSON.parse(call.function.arguments)]),
      usage: [usage.prompt_tokens, usage.completion_tokens],
      withResults: (content) => [message, ...calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content }))],
    };
  };
}

function responses({ url, ...options }) {
  const client = new OpenAI({ baseURL: `${url}/v1`, ...options });
  return async (input, { stream, tools = true, model = "m", onText = () => {} }) => {
    const request = {
      model,
      instructions: SYSTEM,
      input,
      tools: tools ? [{ type: "function", ...TOOL, parameters: PARAMETERS }] : undefined,
    };
    const { output, usage, error } = stream
      ? await client.responses
          .stream(request)
          .on("response.output_text.delta", ({ delta }) => onText(delta))
          .finalResponse()
      : await client.responses.create(request);
    if (error) throw new Error(error.message);
    const ofType = (wanted) => output.filter(({ type }) => type === wanted);
    const calls = ofType("function_call");
    return {
      text: ofType("message")[0]?.content[0].text ?? "",
      reasoning: ofType("reasoning")[0]?.summary[0].text,
      calls: calls.map((call) => [call.name, JSON.parse(call.arguments)]),
      usage: [usage.input_tokens, usage.output_tokens],
      withResults: (result) => [
        ...output,
        ...calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: result })),
      ],
    };
  };
}

function messages({ url, ...options }) {
  const client = new Anthropic({ baseURL: url, authToken: null, ...options });
  return async (history, { stream, tools = true, model = "m", onText = () => {} }) => {
    const request = {
      model,
      max_tokens: 100,
      system: [{ type: "text", text: SYSTEM }],
      messages: history,
      tools: tools ? [{ ...TOOL, input_schema: PARAMETERS }] : undefined,
    };
    const { content, usage } = stream
      ? await client.messages.stream(request).on("text", onText).finalMessage()
      : await client.messages.create(request);
    const ofType = (wanted) => content.filter(({ type }) => type === wanted);
    const calls = ofType("tool_use");
    return {
      text: ofType("text")[0]?.text ?? "",
      reasoning: ofType("thinking")[0]?.thinking,
      calls: calls.map(({ name, input }) => [name, input]),
      usage: [usage.input_tokens, usage.output_tokens],
      withResults: (result) => [
        { role: "assistant", content },
        { role: "user", content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: result })) },
      ],
    };
  };
}

/** Each makes a function that sends a history and gives the answer. `withResults` gives the history's next messages. */
export const CLIENTS = { "chat-completions": chatCompletions, responses, messages };
