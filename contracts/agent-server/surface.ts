/** All that release 1.58.2 offers to a client, and why no rule judges some of it. */
import { operationsOf } from "../kit/index.ts";
import api from "./openapi.json" with { type: "json" };

/** The name of a field of the request that creates a conversation, for a rule's `judges`. */
export function creationField(name: string): string {
  return `POST /api/conversations ${name}`;
}

/** The name of an operation on one conversation, for a rule's `judges`. `route` is such as `/pause`. */
export function onConversation(method: string, route = ""): string {
  return `${method} /api/conversations/{conversation_id}${route}`;
}

export const surface = {
  operations: operationsOf(api),
  sockets: [
    "WS /sockets/session/{conversation_id}",
    "WS /sockets/events/{conversation_id}",
    "WS /sockets/bash-events",
    "WS /app-backends/{extension_name}",
    "WS /app-backends/{extension_name}/{path}",
  ],
  fields: Object.keys(api.components.schemas.StartConversationRequest.properties).map(creationField),
  leftOut: {
    "POST /api/llm/subscription/openai/device/start": "It calls a fixed public host, which the sandbox does not reach.",
    "POST /api/llm/subscription/openai/device/poll":
      "It needs a code from the route that starts a login. Only its refusals are judged.",
  },
};
