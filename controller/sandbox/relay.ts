/**
 * The one process of ours that shares the sandbox's network. It joins ports there to Unix sockets outside, then starts
 * the inner sandbox, which can see neither this process nor those sockets. When this process ends, so does the sandbox.
 */
import { spawn } from "node:child_process";
import * as z from "zod";
import { Address, forward } from "./forward.ts";

const Settings = z.object({ forwards: z.array(z.tuple([Address, Address])), seconds: z.number() });
const [settings = "", program = "", ...args] = process.argv.slice(2);
const { forwards, seconds } = Settings.parse(JSON.parse(settings));

// The controller enforces the time to live. This holds even if the controller is frozen.
setTimeout(() => process.exit(1), seconds * 1000);
for (const [from, to] of forwards) await forward(from, to);
// The sandbox writes to descriptor 4. Node makes our own output non-blocking, and most programs cannot write to that.
spawn(program, args, { env: {}, stdio: [0, 4, 4, 3] }).on("exit", () => process.exit(1));
