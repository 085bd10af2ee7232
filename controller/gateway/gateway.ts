/** Records each of the verifier's actions in one lane, and carries it out. The judge decides whether it was the right action. */
import { Blocked, messageOf, orBlock } from "../../evidence-schema/blocked.ts";
import { fill } from "../../evidence-schema/content.ts";
import { ProviderCommand } from "../../evidence-schema/provider.ts";
import { type Action, MAX_KILL_GAP_MS } from "../../evidence-schema/record.ts";
import type { Clients } from "../clients/install.ts";
import { runClient } from "../clients/run-client.ts";
import { OK, type Outcome } from "../hosting/outcome.ts";
import type { SecondServer } from "../hosting/second-server.ts";
import type { Server } from "../hosting/server.ts";
import type { Storage } from "../hosting/storage.ts";
import { type Endpoint, statusOf } from "../http.ts";
import type { ProviderLink } from "../provider-link.ts";
import type { Run } from "../run.ts";
import { type Request, sendLastWrites } from "./last-writes.ts";
import { type Play, Schedule } from "./schedule.ts";
import { Traffic } from "./traffic.ts";

type ActionOf<Kind> = Extract<Action, { kind: Kind }>;

/** What the gateway keeps of a scenario that is under way. */
interface Playing {
  readonly traffic: Traffic;
  /** Whether the scenario has the server to itself. */
  readonly alone: boolean;
  /** The size of its actions in the record. */
  actionBytes: number;
  hasRunClient: boolean;
  /** The requests that the scenario has handed over, and that have not been sent. */
  readonly held: Record<NonNullable<Request["heldFor"]>, Request[]>;
  /** Whether a kill came too long after the reply to its last writes. */
  killedLate: boolean;
}

const KNOCK_SECONDS = 5;

export class Gateway {
  /** Resolves when the last scenario has ended. */
  readonly finished: Promise<void>;
  private readonly schedule: Schedule;
  private readonly scenarios = new Map<string, Playing>();
  private readonly restarts = new Map<string, ActionOf<"restart">>();

  constructor(
    private readonly run: Run,
    plays: readonly Play[],
    private readonly server: Server,
    private readonly second: SecondServer,
    private readonly provider: ProviderLink,
    private readonly clients: Clients,
  ) {
    let finish = (): void => {};
    this.finished = new Promise((resolve) => {
      finish = resolve;
    });
    this.schedule = new Schedule([...plays], run.plan.manifest.launch.maxRuns ?? Infinity, {
      serverIsUp: () => server.isUp(),
      renew: (profile) => {
        run.say(profile ? `Starting a server for the "${profile}" scenarios` : "Starting a fresh server");
        return server.start(profile);
      },
      begin: ({ id: scenario, retake, alone }) => {
        this.scenarios.set(scenario, {
          traffic: new Traffic(run, scenario, server.values, server.log),
          alone,
          actionBytes: 0,
          hasRunClient: false,
          killedLate: false,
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

  /** Only for a scenario of which `isPlaying` is true. */
  async perform(action: Action): Promise<void> {
    const state = this.playing(action.scenario);
    state.actionBytes += this.run.record(action);
    if (state.actionBytes > this.run.plan.configuration.limits.scenario) {
      throw new Blocked("verifier-deviated", `The verifier's actions for ${action.scenario} are over limits.scenario.`);
    }
    const { traffic } = state;
    switch (action.kind) {
      case "request":
        return this.request(state, action);
      case "open":
      case "stream":
        return this.open(state, action);
      case "send":
        return traffic.send(action);
      case "close":
        return traffic.close(action.label);
      case "stall":
        return traffic.stall(action.label);
      case "script":
      case "release":
      case "site":
      case "peer":
        return this.passToProvider(action);
      case "knock":
        return this.knock(action);
      case "read":
        return this.answer(
          action,
          this.onStorage((storage) => storage.read(action.path)),
        );
      case "disk":
        return this.answer(
          action,
          this.onStorage((storage) => storage.setFull(action.full)),
        );
      case "client":
        return this.runClient(state, action);
      case "restart":
        this.restarts.set(action.scenario, action);
        return this.schedule.arrive(action.scenario);
      case "start-second":
      case "kill":
        return this.changeServers(state, action);
      case "end":
        return this.end(state, action);
    }
  }

  private playing(scenario: string): Playing {
    return this.scenarios.get(scenario) as Playing;
  }

  private async request({ held, traffic }: Playing, action: Request): Promise<void> {
    if (action.heldFor) held[action.heldFor].push(action);
    else await traffic.request(this.endpointOf(action), action);
  }

  private endpointOf({ to, scenario }: ActionOf<"request" | "open" | "stream">): Endpoint {
    if (to !== "second") return this.server.endpoint();
    const endpoint = this.second.endpoint();
    if (endpoint) return endpoint;
    throw new Blocked("contract-error", `${scenario} talks to a second server, and has not started one.`);
  }

  /** A second server, or a kill with no restart, would change what the scenario's neighbours see. */
  private async changeServers({ alone }: Playing, action: ActionOf<"start-second" | "kill">): Promise<void> {
    if (!alone) throw new Blocked("contract-error", `${action.scenario} needs \`alone: true\` for its ${action.kind}.`);
    const outcome = action.kind === "kill" ? this.second.kill(action.which) : this.second.start();
    this.answer(action, await outcome);
  }

  /** Filling in placeholders can make a valid action invalid. That is the verifier's doing, and no error of ours. */
  private async passToProvider(action: ActionOf<"script" | "release" | "site" | "peer">): Promise<void> {
    const filled = fill(JSON.stringify(action), this.server.values);
    const context = `The verifier's ${action.kind} is malformed once it is filled in`;
    const command = orBlock("verifier-deviated", context, () => ProviderCommand.parse(JSON.parse(filled)));
    await this.provider.command(command);
    this.answer(action, OK);
  }

  /** The controller itself visits one of the scenario's sites. */
  private async knock(action: ActionOf<"knock">): Promise<void> {
    const path = `/sites/${encodeURIComponent(action.cue)}${action.path}`;
    const status = await statusOf(this.provider, path, { authorization: `Bearer ${action.token}` }, KNOCK_SECONDS);
    this.answer(action, { ...OK, found: { text: String(status) } });
  }

  private async runClient(state: Playing, action: ActionOf<"client">): Promise<void> {
    const client = this.clients.get(action.scenario);
    if (!client || state.hasRunClient) {
      throw new Blocked("verifier-deviated", `${action.scenario} has no client left to run.`);
    }
    state.hasRunClient = true;
    const outcome = await runClient(this.run, client, this.server, state.traffic, action.program);
    this.answer(action, outcome);
  }

  private async end({ traffic, killedLate, alone }: Playing, action: ActionOf<"end">): Promise<void> {
    traffic.stop();
    this.scenarios.delete(action.scenario);
    this.restarts.delete(action.scenario);
    if (alone) await this.second.dismiss();
    const disturbed = action.label === "disturbed";
    await Promise.all([this.provider.command(action), this.schedule.end(action.scenario, disturbed, killedLate)]);
  }

  /** The connection opens in the middle of the held writes: when the first is answered, the server is busy with the others. */
  private async open({ held, traffic }: Playing, action: ActionOf<"open" | "stream">): Promise<void> {
    const send = (request: Request): Promise<void> => traffic.request(this.endpointOf(request), request);
    const writes = held.open.splice(0);
    const half = Math.floor(writes.length / 2);
    const early = writes.slice(0, half).map(send);
    if (early.length > 0) await Promise.race(early);
    traffic.connect(this.endpointOf(action), action);
    await Promise.all([...early, ...writes.slice(half).map(send)]);
  }

  /** No step of the verifier's comes between the last writes and the kill, so the verifier's pace cannot help the server. */
  private async restart(): Promise<void> {
    const waiting = [...this.restarts.values()];
    this.restarts.clear();
    const writes = waiting.flatMap(({ scenario }) => this.playing(scenario).held.restart.splice(0));
    const { firstReplyMs, stallMs } = await sendLastWrites(this.run, writes, (request) =>
      this.playing(request.scenario).traffic.request(this.endpointOf(request), request),
    );
    const refused = new Map<Action, Outcome>();
    const outcome = await this.server.restart((stoppedMs) => {
      for (const [scenario, repliedMs] of firstReplyMs) {
        const state = this.scenarios.get(scenario);
        const gapMs = stoppedMs - repliedMs + stallMs;
        if (state && gapMs > MAX_KILL_GAP_MS) state.killedLate = true;
      }
      for (const action of waiting) {
        const edited = this.editStorage(action);
        if (edited.outcome !== "ok") refused.set(action, edited);
      }
    });
    for (const action of waiting) this.answer(action, { ...(refused.get(action) ?? outcome), stallMs });
  }

  private editStorage({ whileDown = [] }: ActionOf<"restart">): Outcome {
    return this.onStorage((storage) => {
      // A running server could swap a folder for a link between the check of a path and the write.
      if (whileDown.length > 0 && this.second.mayBeRunning) throw new Error("kill the second server before an edit");
      for (const edit of whileDown) storage.edit(edit);
      return OK;
    });
  }

  /** How a server lays out its files is not in the contract. So a control that does not fit the files blocks, and fails nothing. */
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
