import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import type { Values } from "../../evidence-schema/content.ts";
import type { Run } from "../run.ts";
import { ReadyRoute } from "./ready.ts";
import type { Server } from "./server.ts";
import { Starvation } from "./starvation.ts";

/** A server that someone else started. */
export function foreignServer(run: Run, url: string, values: Values): Server {
  const { manifest, configuration } = run.plan;
  const route = new ReadyRoute(manifest.launch);
  return {
    values,
    starvation: new Starvation(),
    endpoint: () => ({ url }),
    isUp: () => true,
    async start() {
      const notReady = (why: string): Blocked =>
        new Blocked("candidate-absent", `No server is ready at ${url}${route.path}: ${why}`);
      const asked = route.ask({ url }, values, configuration.deadlines.wait).catch((error: unknown) => {
        throw notReady(messageOf(error));
      });
      const status = await run.until(asked);
      if (status !== route.status) throw notReady(route.explainWrong(status));
    },
    restart: async () => ({ outcome: "unavailable", detail: "assay cannot restart a server that it did not start." }),
    settle: async () => {},
  };
}
