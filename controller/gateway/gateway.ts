/** Records each of the verifier's actions, and carries it out. Whether it was the right one is for the judge. */
import { Blocked } from "../../evidence-schema/blocked.ts";
import type { Action } from "../../evidence-schema/record.ts";
import type { Outcome, Server } from "../hosting/server.ts";
import type { ProviderLink } from "../provider-link.ts";
import type { Run } from "../run.ts";
import { Schedule } from "./schedule.ts";
import { Traffic } from "./traffic.ts";

export class Gateway {
  /** Resolves when the last scenario has ended. */
  readonly finished: Promise<void>;
  private readonly schedule: Schedule;
  private readonly scenarios = new Map<string, { traffic: Traffic; asked: number }>();
  private restarts: Action[] = [];

  constructor(
    private readonly run: Run,
    private readonly server: Server,
    private readonly provider: ProviderLink,
  ) {
    const { manifest, scenarios } = run.plan;
    let finish = (): void => {};
    this.finished = new Promise((resolve) => {
      finish = resolve;
    });
    const queue = manifest.scenarios.filter(({ id }) => scenarios.includes(id));
    this.schedule = new Schedule(queue, manifest.launch.maxRuns, {
      serverIsUp: () => server.isUp(),
      revive: () => server.start(),
      begin: (scenario) => {
        this.scenarios.set(scenario, { traffic: new Traffic(run, scenario, server.values), asked: 0 });
        run.record({ kind: "begin", scenario });
      },
      restart: async () => {
        const waiting = this.restarts.splice(0);
        const outcome = await server.restart();
        for (const action of waiting) this.answer(action, outcome);
      },
      finish,
    });
    run.defer("export", () => {
      for (const { traffic } of this.scenarios.values()) traffic.stop();
    });
    this.schedule.advance().catch(run.abort);
  }

  async perform(action: Action): Promise<void> {
    const state = this.scenarios.get(action.scenario);
    if (!state) throw new Blocked("verifier-deviated", `The verifier acted for ${action.scenario} out of turn.`);
    state.asked += this.run.record(action);
    if (state.asked > this.run.plan.configuration.limits.scenario) {
      throw new Blocked("verifier-deviated", `The verifier's actions for ${action.scenario} are over the limit.`);
    }
    const { traffic } = state;
    switch (action.kind) {
      case "request":
        return traffic.request(this.server.endpoint(), action);
      case "open":
        return traffic.open(this.server.endpoint(), action);
      case "send":
        return traffic.send(action);
      case "close":
        return traffic.close(action.label);
      case "script":
      case "release":
        await this.provider.command(action);
        return this.answer(action, { outcome: "ok", detail: "" });
      case "restart":
        this.restarts.push(action);
        return this.schedule.arrive(action.scenario);
      case "end":
        traffic.stop();
        this.scenarios.delete(action.scenario);
        return this.schedule.end(action.scenario);
    }
  }

  private answer({ scenario, label, step }: Action, outcome: Outcome): void {
    if (this.scenarios.has(scenario)) this.run.record({ kind: "done", scenario, label, step, ...outcome });
  }
}
