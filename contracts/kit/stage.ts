import type { ModelReply, Site } from "../../evidence-schema/provider.ts";
import type { Entry, FileEdit } from "../../evidence-schema/record.ts";
import { broken, clip, type Failure } from "./finding.ts";
import type { Seen } from "./observed.ts";
import { parse, type Schema } from "./schema.ts";
import { Socket } from "./socket.ts";
import { type Doubts, type Intent, SILENCE, type Taken, type Timeline } from "./timeline.ts";

/** Paths, headers and bodies may hold placeholders: `{{session-key}}`, `{{provider-url}}`, `{{provider-key}}`, `{{storage}}`. */
export interface HttpRequest {
  readonly method: Extract<Intent, { kind: "request" }>["method"];
  readonly path: string;
  readonly headers?: Record<string, string>;
  readonly body?: string | undefined;
}
export type Reply = Extract<Entry, { kind: "reply" }>;
type Answer = Extract<Entry, { kind: "reply" | "broken" }>;
type Target = Pick<HttpRequest, "path" | "headers">;

/** Short at first, for a quick server, and then long enough not to burden a slow one. */
function pauseBefore(attempt: number): number {
  return attempt === 0 ? 0 : Math.min(5 * 2 ** attempt, 200);
}

function refusal({ status, body }: Reply): string {
  return `${status} ${clip(body.text)}`.trim();
}

function replyTo({ method, path }: HttpRequest): string {
  return `a reply to ${method} ${path}`;
}

function answerTo(asked: { readonly step: number }): (entry: Entry) => Answer | undefined {
  return (entry) =>
    (entry.kind === "reply" || entry.kind === "broken") && entry.step === asked.step ? entry : undefined;
}

function nth(kind: "model-call" | "model-left", cue: string, count: number): (entry: Entry) => Entry | undefined {
  let seen = 0;
  return (entry) => (entry.kind === kind && entry.cue === cue && ++seen === count ? entry : undefined);
}

/** What a scenario acts with. Every step has a label, by which rules find it in the record. */
export class Stage {
  private readonly socketLabels = new Set<string>();

  /** How long a scenario waits for what it can do without: half the deadline for one reply. */
  readonly patienceMs: number;

  constructor(private readonly timeline: Timeline) {
    this.patienceMs = timeline.host.waitMs / 2;
  }

  /** Text that no candidate can guess, and that is the same in the replay. */
  nonce(name: string): string {
    return this.timeline.host.nonce(`${this.timeline.scenario}/${name}`);
  }

  /** Ends the scenario because the candidate left it no way on. The rule `completes` fails with this. */
  stop(failure: Failure, doubts: Doubts = {}): Promise<never> {
    return this.timeline.end(failure, doubts);
  }

  /** The reply, whatever its status. */
  async request(label: string, request: HttpRequest): Promise<Reply> {
    return (await this.exchange(label, request, 0)).reply;
  }

  /** The reply's body. Another status, or a body that breaks the schema, stops the scenario. */
  async json<T>(label: string, request: HttpRequest, status: number, schema: Schema<T>): Promise<Seen<T>> {
    if (!Number.isInteger(status)) throw new Error(`the status of "${label}" must be a number`);
    return this.bodyOf(request, await this.request(label, request), status, schema);
  }

  /** The reply, if one comes in time. The scenario goes on either way, and it is for a rule to judge. */
  async attempt(label: string, request: HttpRequest, ms = this.patienceMs): Promise<Reply | undefined> {
    const { entry: asked, next } = await this.timeline.act({ kind: "request", label, headers: {}, ...request });
    const answer = await this.timeline.within(ms, next, answerTo(asked));
    return answer?.kind === "reply" ? answer : undefined;
  }

  /**
   * Repeats a read until `done`. Only a request that was sent after the deadline can time the wait out.
   * With no goal to name, it waits with patience and then gives the last body, for a rule to judge.
   */
  async poll<T>(
    label: string,
    request: HttpRequest,
    schema: Schema<T>,
    goal: string | undefined,
    done: (body: T, askedAt: number) => boolean,
  ): Promise<Seen<T>> {
    const ms = goal ? this.timeline.host.waitMs : this.patienceMs;
    for (let [first, attempt]: [Entry | undefined, number] = [undefined, 0]; ; attempt += 1) {
      const { asked, reply } = await this.exchange(label, request, pauseBefore(attempt));
      const body = await this.bodyOf(request, reply, 200, schema);
      first ??= asked;
      if (done(body.value, asked.seq)) return body;
      if (!this.hasRunOut(ms, first, asked)) continue;
      return goal ? this.stop(broken(goal, `none in ${ms / 1000} s`, first.seq, reply.seq), SILENCE) : body;
    }
  }

  /** Sends a request again, with patience, for as long as it gets this status, which must mean that nothing was done. */
  async insist(label: string, request: HttpRequest, busy: number): Promise<Reply> {
    for (let [first, attempt]: [Entry | undefined, number] = [undefined, 0]; ; attempt += 1) {
      const { asked, reply } = await this.exchange(label, request, pauseBefore(attempt));
      first ??= asked;
      if (reply.status !== busy || this.hasRunOut(this.patienceMs, first, asked)) return reply;
    }
  }

  /** Opens a WebSocket whose frames must all match the schema. A refusal stops the scenario. */
  async socket<T>(label: string, target: Target, schema: Schema<T>): Promise<Socket<T>> {
    const opened = await this.trySocket(label, target, schema);
    if (opened instanceof Socket) return opened;
    const found = opened.kind === "reply" ? refusal(opened) : opened.detail;
    return this.stop(broken(`the socket ${target.path} to open`, found, opened.seq), {
      disturbed: opened.kind === "broken",
    });
  }

  /** The socket, or the entry that says why there is none. */
  async trySocket<T>(label: string, target: Target, schema: Schema<T>): Promise<Socket<T> | Answer> {
    if (this.socketLabels.has(label)) throw new Error(`two sockets are labelled "${label}"`);
    this.socketLabels.add(label);
    const { entry: open, next } = await this.timeline.act({ kind: "open", label, headers: {}, ...target });
    const answer = await this.timeline.expect(`the socket ${target.path} to open`, next, (entry) =>
      "step" in entry && entry.step === open.step ? entry : undefined,
    );
    return answer.kind === "reply" || answer.kind === "broken"
      ? answer
      : new Socket(this.timeline, label, next, schema);
  }

  /** Tells the provider what to answer, in turn, to calls in which this cue stands last. */
  async script(label: string, cue: string, replies: ModelReply[]): Promise<void> {
    await this.control({ kind: "script", label, cue, replies });
  }

  /** Lets the script's next held reply go. */
  async release(cue: string): Promise<void> {
    await this.control({ kind: "release", label: "provider", cue });
  }

  /** Serves these pages, in place of any earlier ones with this cue. Gives their address. */
  async site(label: string, cue: string, site: Site): Promise<string> {
    await this.control({ kind: "site", label, cue, site });
    return `{{provider-url}}/sites/${cue}`;
  }

  /** Has the controller ask a site for a page. A rule reads the status with `found`. */
  async knock(label: string, cue: string, path: string, token: string): Promise<void> {
    await this.control({ kind: "knock", label, cue, path, token });
  }

  /** A file of the candidate's, as the controller finds it. */
  async file(label: string, path: string): Promise<string | undefined> {
    return (await this.control({ kind: "read", label, path })).found?.text;
  }

  async untilFile(label: string, path: string): Promise<void> {
    const { waitMs } = this.timeline.host;
    for (let [first, attempt]: [Entry | undefined, number] = [undefined, 0]; ; attempt += 1) {
      const done = await this.control({ kind: "read", label, path }, pauseBefore(attempt));
      first ??= done;
      if (done.found?.text) return;
      if (this.hasRunOut(waitMs, first, done))
        await this.stop(broken(`the file ${path}`, `none in ${waitMs / 1000} s`, done.seq), SILENCE);
    }
  }

  /** Runs one program with the scenario's released client, and gives what it printed. It finds the server at `$SERVER_URL`. */
  async client(label: string, program: string): Promise<string> {
    return (await this.control({ kind: "client", label, program })).found?.text ?? "";
  }

  /** Fills or frees `{{storage}}/small-disk`. */
  async disk(state: "full" | "free"): Promise<void> {
    await this.control({ kind: "disk", label: state, full: state === "full" });
  }

  /** Where in the record the calls with this cue have arrived so far. */
  modelCalls(cue: string): number[] {
    return this.timeline.entries
      .filter((entry) => entry.kind === "model-call" && entry.cue === cue)
      .map(({ seq }) => seq);
  }

  async untilModelCalls(cue: string, count: number): Promise<void> {
    await this.timeline.expect(`model call ${count} for ${cue}`, 0, nth("model-call", cue, count));
  }

  /** Waits with patience for a call to arrive, or for the server to hang up on a held one. Goes on either way. */
  async allowModel(kind: "model-call" | "model-left", cue: string, count = 1): Promise<boolean> {
    return (await this.timeline.within(this.patienceMs, 0, nth(kind, cue, count))) !== null;
  }

  /** Kills the server's whole process tree and starts it on the same storage, once no other scenario is under way. */
  async restart(...whileDown: FileEdit[]): Promise<void> {
    const done = this.control({ kind: "restart", label: "controller", ...(whileDown.length > 0 && { whileDown }) });
    this.timeline.restarting = true;
    await done;
    this.timeline.restarting = false;
  }

  /**
   * "Acknowledged, then killed at once." As `restart`, but the controller first sends these requests, each under its label,
   * and kills as soon as it has their replies. Gives the replies, whatever their status.
   */
  async restartAfter<Label extends string>(
    lastWrites: Record<Label, HttpRequest>,
    ...whileDown: FileEdit[]
  ): Promise<Record<Label, Reply>> {
    const [held] = await Promise.all([this.hold(lastWrites, "restart"), this.restart(...whileDown)]);
    const replies: Record<string, Reply> = {};
    for (const taken of held) {
      const answer = await this.timeline.first(taken.next, answerTo(taken.entry));
      // The controller waits for a last write as long as for any reply, and then records it as broken.
      if (answer.kind === "broken") this.timeline.host.timedOut?.(answer.ms - this.timeline.host.waitMs, answer.ms);
      replies[taken.entry.label] = await this.replyOrStop(lastWrites[taken.entry.label as Label], taken.entry, answer);
    }
    return replies;
  }

  /**
   * Provokes a race. The controller sends these requests, each under its label, around the moment at which the socket
   * of `connect` opens. Gives what `connect` gives, once the requests have their replies.
   */
  async amid<T>(requests: Record<string, HttpRequest>, connect: () => Promise<T>): Promise<T> {
    const held = await this.hold(requests, "open");
    const sockets = this.socketLabels.size;
    const result = await connect();
    if (this.socketLabels.size === sockets) throw new Error("the last argument of `amid` must open a socket");
    for (const { entry, next } of held) {
      const request = requests[entry.label] as HttpRequest;
      await this.replyOrStop(request, entry, await this.timeline.expect(replyTo(request), next, answerTo(entry)));
    }
    return result;
  }

  private hold(requests: Record<string, HttpRequest>, heldFor: "restart" | "open"): Promise<Taken[]> {
    const actions = Object.entries(requests).map(([label, request]) =>
      this.timeline.act({ kind: "request", label, headers: {}, ...request, heldFor }),
    );
    return Promise.all(actions);
  }

  /** Whether a wait of `ms` that began with the first entry is over at the last. */
  private hasRunOut(ms: number, first: Entry, last: Entry): boolean {
    if (last.ms - first.ms <= ms) return false;
    this.timeline.host.timedOut?.(first.ms, last.ms);
    return true;
  }

  private async replyOrStop(request: HttpRequest, asked: Entry, answer: Answer): Promise<Reply> {
    if (answer.kind === "reply") return answer;
    return this.stop(broken(replyTo(request), answer.detail, asked.seq, answer.seq), { disturbed: true });
  }

  private async exchange(
    label: string,
    request: HttpRequest,
    pauseMs: number,
  ): Promise<{ asked: Entry; reply: Reply }> {
    const { entry: asked, next } = await this.timeline.act(
      { kind: "request", label, headers: {}, ...request },
      pauseMs,
    );
    const answer = await this.timeline.expect(replyTo(request), next, answerTo(asked));
    return { asked, reply: await this.replyOrStop(request, asked, answer) };
  }

  /** The body of a reply to this request. Another status, or a body that breaks the schema, stops the scenario. */
  bodyOf<T>({ method, path }: HttpRequest, reply: Reply, status: number, schema: Schema<T>): Promise<Seen<T>> {
    if (reply.status !== status)
      return this.stop(broken(`${status} to ${method} ${path}`, refusal(reply), reply.seq), {
        disturbed: reply.status === 429,
      });
    const { validate } = this.timeline.host;
    return this.timeline.guard(() => ({ value: parse(validate, schema, reply.body, reply.seq), at: reply.seq }));
  }

  /** A control is the set-up's work, so the controller bounds it and the candidate's deadline does not. */
  private async control(intent: Intent, pauseMs = 0): Promise<Extract<Entry, { kind: "done" }>> {
    const { entry: asked, next } = await this.timeline.act(intent, pauseMs);
    const done = await this.timeline.first(next, (entry) =>
      entry.kind === "done" && entry.step === asked.step ? entry : undefined,
    );
    if (done.outcome === "failed")
      await this.stop(broken(`the ${intent.kind} to succeed`, done.detail, done.seq), { disturbed: true });
    if (done.outcome === "unavailable") {
      await this.timeline.end({ result: "blocked", code: "control-unavailable", reason: done.detail });
    }
    return done;
  }
}
