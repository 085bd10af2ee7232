/** Faults to plant in a copy of the real server's release 1.58.2. Each replaces one piece of text in one file. */
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { findToolchain } from "../../dist/controller/candidate/uv.js";
import { quickScope } from "../../dist/tools/run/preflight.js";
import { folder, write } from "./cli.ts";

export const TITLE_SAVED_LATE = {
  file: "conversation_service.py",
  replace: "await event_service.save_meta(event_service.stored.model_copy(update=update))",
  by: `event_service.stored = event_service.stored.model_copy(update=update)
        loop.call_later(0.7, lambda: loop.create_task(event_service.save_meta()))`,
};

const KEY_CHECK = "if config.session_api_keys and session_api_key not in config.session_api_keys:";

export const ROUTE_UNGUARDED = {
  file: "dependencies.py",
  replace: KEY_CHECK,
  by: `if request.scope["route"].name == "get_conversation_event":
        return
    ${KEY_CHECK}`,
};

export const REPEATS_WHEN_JOINING = {
  file: "session_socket.py",
  replace: "if seq is not None and through_seq is not None and seq <= through_seq:",
  by: "if False:",
};

/** This one mends a fault: an initial message whose `run` is false starts no run. Neither does any other. */
export const NO_FIRST_RUN = {
  file: "conversation_service.py",
  replace: `await event_service.send_message(initial_message, False)
            await event_service.run(run_slot=run_slot)`,
  by: "await event_service.send_message(initial_message, False)",
};

/** Takes an artifact from the cache, and gives a folder for `--venv`. */
export async function copyOfInstall(artifact, faults) {
  const copy = join(folder(), "venv");
  execFileSync("cp", ["-a", artifact, copy]);

  // In the cache, it names its interpreter by the path that the sandbox gives that.
  const { python } = await findToolchain(quickScope(), "3.12", false);
  rmSync(join(copy, "bin/python"));
  symlinkSync(python, join(copy, "bin/python"));
  const settings = join(copy, "pyvenv.cfg");
  write(settings, readFileSync(settings, "utf8").replace(/^home = .*/m, `home = ${dirname(python)}`));

  for (const { file, replace, by } of faults) {
    const path = join(copy, "lib/python3.12/site-packages/openhands/agent_server", file);
    const source = readFileSync(path, "utf8");
    expect(source).toContain(replace);
    write(path, source.replace(replace, by));
  }
  return copy;
}
