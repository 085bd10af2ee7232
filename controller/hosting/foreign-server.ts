import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import type { Values } from "../../evidence-schema/content.ts";
import { statusOf } from "../http.ts";
import type { Run } from "../run.ts";
import type { Server } from "./server.ts";
import { Starvation } from "./starvation.ts";

/** A server that someone else started. */
export function foreignServer(run: Run, url: string, values: Values): Server {
  const { manifest, configuration } = run.plan;
  const { readyPath } = manifest.launch;
  return {
    values,
    starvation: new Starvation(),
    endpoint: () => ({ url }),
    isUp: () => true,
    async start() {
      const notReady = (why: string): Blocked =>
        new Blocked("candidate-absent", `No server is ready at ${url}${readyPath}: ${why}`);
      const asked = statusOf({ url }, readyPath, {}, configuration.deadlines.wait).catch((error: unknown) => {
        throw notReady(messageOf(error));
      });
      const status = await run.until(asked);
      if (status !== 200) throw notReady(`the answer was ${status}.`);
    },
    restart: async () => ({ outcome: "unavailable", detail: "assay cannot restart a server that it did not start." }),
    settle: async () => {},
  };
}
