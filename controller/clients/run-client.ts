import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { fill, redactor } from "../../evidence-schema/content.ts";
import type { Traffic } from "../gateway/traffic.ts";
import { KILLS, SYSTEM_PATH } from "../hosting/launcher.ts";
import type { Outcome } from "../hosting/outcome.ts";
import type { Server } from "../hosting/server.ts";
import { checkNotStarved } from "../hosting/starvation.ts";
import { Tail } from "../hosting/tail.ts";
import { isLocalError } from "../http.ts";
import type { Run } from "../run.ts";
import { INSIDE } from "../sandbox/policy.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import type { Client } from "./install.ts";
import { serveTap } from "./tap.ts";

/** The candidate cannot send a signal into a client's sandbox, so such a signal is never the candidate's doing. */
function checkUndisturbed(sandbox: Sandbox): void {
  const trouble = sandbox.hasStopped() ? "stopped" : sandbox.relayTrouble();
  if (trouble) throw new Blocked("client-killed", `A released client's sandbox was ${trouble}, and not by assay.`);
}

/** A client is as little trusted as the candidate, and has a sandbox of its own. Its deadline is `deadlines.start`. */
export async function runClient(
  run: Run,
  client: Client,
  server: Server,
  traffic: Traffic,
  program: string,
): Promise<Outcome> {
  const { deadlines, limits } = run.plan.configuration;
  const name = randomUUID().slice(0, 8);
  const storage = join(run.folder.work, `client-${name}`);
  mkdirSync(join(storage, "tmp"), { recursive: true });
  const onTrouble = (error: unknown): void => {
    if (isLocalError(error)) run.abort(error);
    else run.watch.look();
  };
  const tap = { to: server.endpoint(), limit: limits.message, signal: run.signal, record: traffic.tap, onTrouble };
  const sandbox = await Sandbox.open(run, {
    name,
    storage,
    mounts: client.mounts,
    seconds: deadlines.start,
    serve: (path) => serveTap(path, tap),
  });
  const output = new Tail(2 ** 16);
  sandbox.output = output.add;
  const env = {
    PATH: SYSTEM_PATH,
    HOME: INSIDE.storage,
    LANG: "C.UTF-8",
    SERVER_URL: `http://127.0.0.1:${INSIDE.outPort}`,
  };
  const stopMeasuring = server.starvation.add(() => sandbox.folders());
  const stopWatching = run.watch.add(() => checkUndisturbed(sandbox));
  const starvedMs = server.starvation.stopwatch();
  const ended = sandbox.run({ argv: [...client.argv, fill(program, server.values)], env, cwd: INSIDE.artifact });
  let status: number | undefined;
  try {
    status = await run.until(Promise.race([ended, setTimeout(deadlines.start * 1000, undefined, { ref: false })]));
    sandbox.checkMemoryNow();
    run.watch.look();
    if (status === undefined) checkNotStarved("A released client", deadlines.start, starvedMs());
    else if (KILLS.includes(status)) {
      throw new Blocked("client-killed", `A released client was ended by signal ${status - 128}, and not by assay.`);
    }
  } finally {
    stopWatching();
    stopMeasuring();
  }
  await sandbox.close();
  run.signal.throwIfAborted();
  return {
    outcome: "ok",
    detail: `exit status ${status ?? "none in time"} of ${client.artifact}`,
    found: redactor(server.values)(output.bytes()),
  };
}
