/**
 * The reference server: a small, correct Agent Server with faults that can be switched on. It takes the real server's
 * environment, and shares no code with the client or the rules, so that a mistake in one cannot hide in the other.
 */
import { createServer } from "node:http";
import { z } from "zod";
import { isFault } from "./faults.ts";
import { answer } from "./rest.ts";
import { upgrade } from "./sockets.ts";
import { loadState } from "./state.ts";

const Environment = z.object({
  PORT: z.coerce.number(),
  OH_SESSION_API_KEYS_0: z.string(),
  OH_CONVERSATIONS_PATH: z.string(),
});
const environment = Environment.parse(process.env);

const names = process.argv.slice(2);
if (!names.every(isFault)) throw new Error(`Not every one of these is a fault: ${names.join(" ")}`);

const state = loadState(environment.OH_CONVERSATIONS_PATH, environment.OH_SESSION_API_KEYS_0, new Set(names));
createServer((request, response) => void answer(state, request, response))
  .on("upgrade", (request, stream, head) => upgrade(state, request, stream, head))
  .listen(environment.PORT, "127.0.0.1");
