/** Records each of the verifier's actions in one lane, and carries it out. Whether it was the right one is for the judge. */
import { Blocked, messageOf, orBlock } from "../../evidence-schema/blocked.ts";
import { fill } from "../../evidence-schema/content.ts";
import { ProviderCommand } from "../../evidence-schema/provider.ts";
import { type Action, MAX_KILL_GAP_MS } from "../../evidence-schema/record.ts";
import type { Clients } from "../clients/install.ts";
import { runClient } from "../clients/run-client.ts";
import { OK, type Outcome } from "../hosting/outcome.ts";
import type { Server } from "../hosting/server.ts";
import type { Storage } from "../hosting/storage.ts";
import { statusOf } from "../http.ts";
import type { ProviderLink } from "../provider-link.ts";
import type { Run } from "../run.ts";
import { type Request, sendLastWrites } from "./last-writes.ts";
import { type Play, Schedule } from "./schedule.ts";
import { Traffic } from "./traffic.ts";

interface Playing {
  readonly traffic: Traffic;
  asked: number;
  ranClient?: true;
  /** The requests that it has handed over, and that have not been sent. */
  readonly held: Record<NonNullable<Request["heldFor"]>, Request[]>;
  killedLate?: true;
}

export class Gateway {
  /** Resolves when the last scenario has ended. */
  readonly finished: Promise<void>;
  private readonly schedule: Schedule;
  private readonly scenarios = new Map<string, Playing>();
  private readonly restarts = new Map<string, Extract<Action, { kind: "restart" }>>();

  constructor(
    private readonly run: Run,
    takes: readonly Play[],
    private readonly server: Server,
    private readonly provider: ProviderLink,
    private readonly clients: Clients,
  ) {
    let finish = (): void => {};
    this.finished = new Promise((resolve) => {
      finish = resolve;
    });
    this.schedule = new Schedule([...takes], run.plan.manifest.launch.maxRuns ?? Infinity, {
      serverIsUp: () => server.isUp(),
      renew: (profile) => {
        run.say(profile ? `Starting a server for the "${profile}" scenarios` : "Starting a fresh server");
        return server.start(profile);
      },
      begin: ({ id: scenario, retake }) => {
        this.scenarios.set(scenario, {
          traffic: new Traffic(run, scenario, server.values),
          asked: 0,
          held: { restart: [], open: [] },
        });
        if (retake) run.say(`Playing ${scenario} again, alone`);
        run.record({ kind: "begin", scenario, retake, lane: server.lane });
      },
      restart: () => this.restart(),
      finish,
    });
    run.defer("export", () => {
      for (const { traffic } of this.scenarios.values()) traffic.stop();
    });
    this.schedule.advance().catch(run.abort);
  }

  isPlaying(scenario: string): boolean {
    return this.scenarios.has(scenario);
  }

  /** Only for a scenario that it is playing. */
  async perform(action: Action): Promise<void> {
    const state = this.playing(action.scenario);
    state.asked += this.run.record(action);
    if (state.asked > this.run.plan.configuration.limits.scenario) {
      throw new Blocked("verifier-deviated", `The verifier's actions for ${action.scenario} are over the limit.`);
    }
    const { traffic } = state;
    switch (action.kind) {
      case "request":
        if (action.heldFor) return void state.held[action.heldFor].push(action);
        return traffic.request(this.server.endpoint(), action);
      case "open":
        return this.open(state, action);
      case "send":
        return traffic.send(action);
      case "close":
        return traffic.close(action.label);
      case "stall":
        return traffic.stall(action.label);
      case "script":
      case "release":
      case "site": {
        const command = orBlock(
          "verifier-deviated",
          `The verifier's ${action.kind} is malformed once it is filled in`,
          () => ProviderCommand.parse(JSON.parse(fill(JSON.stringify(action), this.server.values))),
        );
        await this.provider.command(command);
        return this.answer(action, OK);
      }
      case "knock": {
        const headers = { authorization: `Bearer ${action.token}` };
        const status = await statusOf(
          this.provider,
          `/sites/${encodeURIComponent(action.cue)}${action.path}`,
          headers,
          5,
        );
        return this.answer(action, { ...OK, found: { text: String(status) } });
      }
      case "read":
        return this.answer(
          action,
          this.onStorage((storage) => storage.read(action.path)),
        );
      case "client": {
        const client = this.clients.get(action.scenario);
        if (!client || state.ranClient)
          throw new Blocked("verifier-deviated", `${action.scenario} has no client left to run.`);
        state.ranClient = true;
        return this.answer(action, await runClient(this.run, client, this.server, traffic, action.program));
      }
      case "disk":
        return this.answer(
          action,
          this.onStorage((storage) => storage.setFull(action.full)),
        );
      case "restart":
        this.restarts.set(action.scenario, action);
        return this.schedule.arrive(action.scenario);
      case "end":
        traffic.stop();
        this.scenarios.delete(action.scenario);
        this.restarts.delete(action.scenario);
        await Promise.all([
          this.provider.command(action),
          this.schedule.end(action.scenario, action.label === "disturbed", state.killedLate),
        ]);
    }
  }

  private playing(scenario: string): Playing {
    return this.scenarios.get(scenario) as Playing;
  }

  /** When the first of several writes is answered, the server is in the middle of the others. */
  private async open({ held, traffic }: Playing, action: Extract<Action, { kind: "open" }>): Promise<void> {
    const send = (request: Request): Promise<void> => traffic.request(this.server.endpoint(), request);
    const writes = held.open.splice(0);
    const early = writes.splice(0, Math.floor(writes.length / 2)).map(send);
    if (early.length > 0) await Promise.race(early);
    traffic.open(this.server.endpoint(), action);
    await Promise.all([...early, ...writes.map(send)]);
  }

  /** No step of the verifier's comes between the last writes and the kill, so its pace cannot help the server. */
  private async restart(): Promise<void> {
    const waiting = [...this.restarts.values()];
    this.restarts.clear();
    const writes = waiting.flatMap(({ scenario }) => this.playing(scenario).held.restart.splice(0));
    const { firstReplyMs, stallMs } = await sendLastWrites(this.run, writes, (request) =>
      this.playing(request.scenario).traffic.request(this.server.endpoint(), request),
    );
    const refused = new Map<Action, Outcome>();
    const outcome = await this.server.restart((stoppedMs) => {
      for (const [scenario, repliedMs] of firstReplyMs) {
        const state = this.scenarios.get(scenario);
        const gapMs = stoppedMs - repliedMs + stallMs;
        if (state && gapMs > MAX_KILL_GAP_MS) state.killedLate = true;
      }
      for (const action of waiting) {
        const edited = this.onStorage((storage) => {
          for (const edit of action.whileDown ?? []) storage.edit(edit);
          return OK;
        });
        if (edited !== OK) refused.set(action, edited);
      }
    });
    for (const action of waiting) this.answer(action, { ...(refused.get(action) ?? outcome), stallMs });
  }

  /** How a server lays out its files is its own affair. A control that does not fit them blocks, and does not fail. */
  private onStorage(work: (storage: Storage) => Outcome): Outcome {
    try {
      if (!this.server.storage) throw new Error("assay did not start the server");
      return work(this.server.storage);
    } catch (error) {
      return { outcome: "unavailable", detail: `The storage cannot be used: ${messageOf(error)}` };
    }
  }

  private answer({ scenario, label, step }: Action, outcome: Outcome & { stallMs?: number }): void {
    if (this.scenarios.has(scenario)) this.run.record({ kind: "done", scenario, label, step, ...outcome });
  }
}
