/**
 * The reference server: a small, correct Agent Server with faults that can be switched on. It takes the real server's
 * environment, and shares no code with the client or the rules, so that a mistake in one cannot hide in the other.
 */
import { createServer } from "node:http";
import { environment } from "./environment.ts";
import { isFault } from "./faults.ts";
import { ambush, beginMischief } from "./hostile.ts";
import { answer } from "./server-routes.ts";
import { upgrade } from "./sockets.ts";
import { loadAll } from "./store.ts";

const names = process.argv.slice(2);
if (!names.every(isFault)) throw new Error(`Not every one of these is a fault: ${names.join(" ")}`);

loadAll();
beginMischief();
createServer((request, response) => {
  const isTakenOver = ambush(request, response);
  if (!isTakenOver) void answer(request, response);
})
  .on("upgrade", upgrade)
  .listen(environment.PORT, "127.0.0.1");
