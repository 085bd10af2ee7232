import type { ApiError } from "./wire-format.ts";

/** The body of an error, which is the same in both of OpenAI's APIs. */
export function openAiError({ status, message, code }: ApiError): object {
  const type = status >= 500 ? "server_error" : "invalid_request_error";
  return { error: { message, type, param: null, code: code ?? null } };
}
