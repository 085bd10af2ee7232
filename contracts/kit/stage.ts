import type { Peer } from "../../evidence-schema/peers.ts";
import type { ModelReply, Site } from "../../evidence-schema/provider.ts";
import type { Entry, FileEdit } from "../../evidence-schema/record.ts";
import { Socket, Stream } from "./connection.ts";
import { broken, clip, type Failure } from "./finding.ts";
import type { Reply } from "./headers.ts";
import type { Seen } from "./observed.ts";
import { RunningPeer } from "./peer.ts";
import { type HttpRequest, requestAction, type Target, withCookieHeader } from "./request.ts";
import { parse, type Schema } from "./schema.ts";
import {
  DISTURBED,
  type NewAction,
  type OtherCauses,
  type Picker,
  type RecordedAction,
  SILENCE,
  type Timeline,
} from "./timeline.ts";

type Answer = Extract<Entry, { kind: "reply" | "broken" }>;
/** `protocols` are the subprotocols to offer. */
type SocketTarget = Target & { readonly protocols?: string[] };
/** The defaults are GET and Server-Sent Events. */
type StreamRequest = Omit<HttpRequest, "method"> & { readonly method?: string; readonly format?: "sse" | "ndjson" };

/**
 * The pause between repeats of a step.
 * It is short at first, for a quick server, and grows so as not to burden a slow server.
 */
function pauseBefore(round: number): number {
  return round === 0 ? 0 : Math.min(5 * 2 ** round, 200);
}

function refusal({ status, body }: Reply): string {
  return `${status} ${clip(body.text)}`.trim();
}

function replyTo({ method, path }: HttpRequest): string {
  return `a reply to ${method} ${path}`;
}

function answerTo(asked: { readonly step: number }): Picker<Answer> {
  return (entry) =>
    (entry.kind === "reply" || entry.kind === "broken") && entry.step === asked.step ? entry : undefined;
}

/** A call that got the script's default is left out, so that a side call ends no wait for the scenario's own call. */
function isModelEntry(entry: Entry, kind: "model-call" | "model-left", cue: string): boolean {
  if (entry.kind === "model-call" && entry.byDefault) return false;
  return entry.kind === kind && entry.cue === cue;
}

function nthModelEntry(kind: "model-call" | "model-left", cue: string, count: number): Picker<Entry> {
  let seen = 0;
  return (entry) => {
    if (!isModelEntry(entry, kind, cue)) return undefined;
    seen += 1;
    return seen === count ? entry : undefined;
  };
}

/** What a scenario acts with. Every step has a label, by which rules find the step in the record. */
export class Stage {
  private readonly connectionLabels = new Set<string>();

  /** How long a scenario waits for something that it can go on without: half the deadline for one reply. */
  readonly patienceMs: number;

  constructor(private readonly timeline: Timeline) {
    this.patienceMs = timeline.host.waitMs / 2;
  }

  /** Text that no candidate can guess, and that is the same in the replay. */
  nonce(name: string): string {
    return this.timeline.host.nonce(`${this.timeline.scenario}/${name}`);
  }

  /** Ends the scenario because the candidate has left no way to go on. The rule `completes` gets this failure. */
  stop(failure: Failure, otherCauses: OtherCauses = {}): Promise<never> {
    return this.timeline.end(failure, otherCauses);
  }

  /** Sends a request and gives the reply, whatever its status. No reply in time stops the scenario. */
  async request(label: string, request: HttpRequest): Promise<Reply> {
    return (await this.exchange(label, request, 0)).reply;
  }

  /**
   * Sends a request and gives the reply's body. Another status, or a body that breaks the schema, stops the scenario.
   */
  async json<T>(label: string, request: HttpRequest, status: number, schema: Schema<T>): Promise<Seen<T>> {
    if (!Number.isInteger(status)) throw new Error(`the status of "${label}" must be a number`);
    return this.bodyOf(request, await this.request(label, request), status, schema);
  }

  /**
   * As `request`, but gives undefined if no reply comes in time.
   * The scenario goes on, and a rule can judge the silence.
   */
  async attempt(label: string, request: HttpRequest, ms = this.patienceMs): Promise<Reply | undefined> {
    const { entry: asked, next } = await this.timeline.act(requestAction(label, request));
    const answer = await this.timeline.within(ms, next, answerTo(asked));
    return answer?.kind === "reply" ? answer : undefined;
  }

  /**
   * Repeats a request until `done` accepts the reply's body.
   * Only a request that was sent after the deadline can time the wait out.
   * With a `goal`, which names what is waited for, a time-out stops the scenario.
   * With no `goal`, the wait lasts `patienceMs` and then gives the last body, for a rule to judge.
   */
  async poll<T>(
    label: string,
    request: HttpRequest,
    schema: Schema<T>,
    goal: string | undefined,
    done: (body: T, askedAt: number) => boolean,
  ): Promise<Seen<T>> {
    const ms = goal ? this.timeline.host.waitMs : this.patienceMs;
    let first: Entry | undefined;
    for (let round = 0; ; round += 1) {
      const { asked, reply } = await this.exchange(label, request, pauseBefore(round));
      const body = await this.bodyOf(request, reply, 200, schema);
      first ??= asked;
      if (done(body.value, asked.seq)) return body;
      if (!this.hasRunOut(ms, first, asked)) continue;
      return goal ? this.stop(broken(goal, `none in ${ms / 1000} s`, first.seq, reply.seq), SILENCE) : body;
    }
  }

  /**
   * Repeats a request for up to `patienceMs` while the reply has the status `busy`, which must mean that the server did
   * nothing.
   */
  async insist(label: string, request: HttpRequest, busy: number): Promise<Reply> {
    let first: Entry | undefined;
    for (let round = 0; ; round += 1) {
      const { asked, reply } = await this.exchange(label, request, pauseBefore(round));
      first ??= asked;
      if (reply.status !== busy || this.hasRunOut(this.patienceMs, first, asked)) return reply;
    }
  }

  /** Opens a WebSocket whose frames must all match the schema. A refusal stops the scenario. */
  async socket<T>(label: string, target: SocketTarget, schema: Schema<T>): Promise<Socket<T>> {
    const opened = await this.trySocket(label, target, schema);
    return opened instanceof Socket ? opened : this.stopAtRefusal(`the socket ${target.path} to open`, opened);
  }

  /** As `socket`, but a refusal gives the entry that shows the refusal, and the scenario goes on. */
  async trySocket<T>(label: string, target: SocketTarget, schema: Schema<T>): Promise<Socket<T> | Answer> {
    const action = { kind: "open", label, ...withCookieHeader(target) } as const;
    const outcome = await this.connect(`the socket ${target.path} to open`, action);
    return typeof outcome === "number" ? new Socket(this.timeline, label, outcome, schema) : outcome;
  }

  /** Sends a request whose reply is a stream of frames, which must all match the schema. A refusal stops the scenario. */
  async stream<T>(label: string, request: StreamRequest, schema: Schema<T>): Promise<Stream<T>> {
    const opened = await this.tryStream(label, request, schema);
    return opened instanceof Stream ? opened : this.stopAtRefusal(`the stream ${request.path} to open`, opened);
  }

  /** As `stream`, but a status of 300 or more gives the entry that shows the refusal, and the scenario goes on. */
  async tryStream<T>(label: string, request: StreamRequest, schema: Schema<T>): Promise<Stream<T> | Answer> {
    const { method = "GET", format = "sse", ...rest } = request;
    const action = { ...requestAction(label, { method, ...rest }), kind: "stream", format } as const;
    const outcome = await this.connect(`the stream ${request.path} to open`, action);
    return typeof outcome === "number" ? new Stream(this.timeline, label, outcome, schema) : outcome;
  }

  /**
   * Gives the provider its replies, in order, to the model calls for this cue.
   * A cue is a unique text, and a call belongs to the last cue in its request.
   * A call takes the first unused reply whose `when` it matches. If there is no such reply, the call gets `otherwise`.
   */
  async script(
    label: string,
    cue: string,
    replies: ModelReply[],
    options: { otherwise?: ModelReply } = {},
  ): Promise<void> {
    await this.control({ kind: "script", label, cue, replies, ...options });
  }

  /** Lets the provider send the next reply that it holds back for this cue. */
  async release(cue: string): Promise<void> {
    await this.control({ kind: "release", label: "provider", cue });
  }

  /** Has the provider serve these pages, in place of any earlier pages with this cue. Gives the site's address. */
  async site(label: string, cue: string, site: Site): Promise<string> {
    await this.control({ kind: "site", label, cue, site });
    return `{{provider-url}}/sites/${cue}`;
  }

  /**
   * Has the provider play a service that the server calls, in place of any earlier peer with this name.
   * A name is needed only where the launch recipe has the peer's address, `{{provider-url}}/sites/NAME`.
   */
  async peer(label: string, peer: Peer, name = this.nonce(`peer ${label}`)): Promise<RunningPeer> {
    const from = this.timeline.entries.length;
    await this.control({ kind: "peer", label, cue: name, peer });
    return new RunningPeer(this.timeline, label, name, from, () => this.release(name));
  }

  /** Starts a second server on the same storage, for requests with `to: "second"`. The scenario must be `alone`. */
  async startSecond(): Promise<void> {
    await this.control({ kind: "start-second", label: "controller" });
  }

  /** Kills one of the two servers, and does not start it again. The scenario must be `alone`. */
  async kill(which: "first" | "second"): Promise<void> {
    await this.control({ kind: "kill", label: "controller", which });
  }

  /** Has the controller ask a site for a page. A rule reads the status with `found`. */
  async knock(label: string, cue: string, path: string, token: string): Promise<void> {
    await this.control({ kind: "knock", label, cue, path, token });
  }

  /** Has the controller read a file in the candidate's storage. Gives undefined if there is no such file. */
  async file(label: string, path: string): Promise<string | undefined> {
    return (await this.control({ kind: "read", label, path })).found?.text;
  }

  /** Waits until a file in the candidate's storage is not empty. A time-out stops the scenario. */
  async untilFile(label: string, path: string): Promise<void> {
    const { waitMs } = this.timeline.host;
    let first: Entry | undefined;
    for (let round = 0; ; round += 1) {
      const done = await this.control({ kind: "read", label, path }, pauseBefore(round));
      first ??= done;
      if (done.found?.text) return;
      if (this.hasRunOut(waitMs, first, done))
        await this.stop(broken(`the file ${path}`, `none in ${waitMs / 1000} s`, done.seq), SILENCE);
    }
  }

  /**
   * Runs one program with the scenario's released client, and gives the program's output.
   * The program finds the server at `$SERVER_URL`.
   */
  async client(label: string, program: string): Promise<string> {
    return (await this.control({ kind: "client", label, program })).found?.text ?? "";
  }

  /** Fills or frees `{{storage}}/small-disk`. */
  async disk(state: "full" | "free"): Promise<void> {
    await this.control({ kind: "disk", label: state, full: state === "full" });
  }

  /** The numbers of the record entries of the model calls for this cue so far, but for those that got the default. */
  modelCalls(cue: string): number[] {
    return this.timeline.entries.filter((entry) => isModelEntry(entry, "model-call", cue)).map(({ seq }) => seq);
  }

  /** Waits until there have been `count` model calls for this cue. A time-out stops the scenario. */
  async untilModelCalls(cue: string, count: number): Promise<void> {
    await this.timeline.expect(`model call ${count} for ${cue}`, 0, nthModelEntry("model-call", cue, count));
  }

  /**
   * Waits up to `patienceMs` for a model call, or for the server to hang up on a held call.
   * Gives whether that happened.
   */
  async allowModel(kind: "model-call" | "model-left", cue: string, count = 1): Promise<boolean> {
    return (await this.timeline.within(this.patienceMs, 0, nthModelEntry(kind, cue, count))) !== null;
  }

  /**
   * Kills the server's whole process tree and starts the server on the same storage, once no other scenario is under
   * way.
   */
  async restart(...whileDown: FileEdit[]): Promise<void> {
    const edits = whileDown.length > 0 ? { whileDown } : {};
    const done = this.control({ kind: "restart", label: "controller", ...edits });
    this.timeline.restarting = true;
    await done;
    this.timeline.restarting = false;
  }

  /**
   * "Acknowledged, then killed at once." As `restart`, but the controller first sends these requests, each under its
   * label,
   * and kills as soon as it has their replies. Gives the replies, whatever their status.
   */
  async restartAfter<Label extends string>(
    lastWrites: Record<Label, HttpRequest>,
    ...whileDown: FileEdit[]
  ): Promise<Record<Label, Reply>> {
    const [held] = await Promise.all([this.hold(lastWrites, "restart"), this.restart(...whileDown)]);
    const replies: Record<string, Reply> = {};
    for (const { entry, next } of held) {
      const answer = await this.timeline.first(next, answerTo(entry));
      // The controller waits for a last write as long as for any reply, and then records the request as broken.
      if (answer.kind === "broken") this.timeline.host.timedOut?.(answer.ms - this.timeline.host.waitMs, answer.ms);
      replies[entry.label] = await this.replyOrStop(lastWrites[entry.label as Label], entry, answer);
    }
    return replies;
  }

  /**
   * Provokes a race. The controller sends these requests, each under its label, around the moment at which the socket
   * or the stream of `connect` opens. Gives what `connect` gives, once the requests have their replies.
   */
  async amid<T>(requests: Record<string, HttpRequest>, connect: () => Promise<T>): Promise<T> {
    const held = await this.hold(requests, "open");
    const connections = this.connectionLabels.size;
    const result = await connect();
    if (this.connectionLabels.size === connections)
      throw new Error("the last argument of `amid` must open a socket or a stream");
    for (const { entry, next } of held) {
      const request = requests[entry.label] as HttpRequest;
      await this.replyOrStop(request, entry, await this.timeline.expect(replyTo(request), next, answerTo(entry)));
    }
    return result;
  }

  /** Gives the index in the timeline from which the connection's frames can come, or else the refusal. */
  private async connect(expected: string, action: NewAction): Promise<number | Answer> {
    const { label } = action;
    if (this.connectionLabels.has(label)) throw new Error(`two sockets or streams are labelled "${label}"`);
    this.connectionLabels.add(label);
    const { entry: asked, next } = await this.timeline.act(action);
    const answer = await this.timeline.expect(expected, next, (entry) =>
      "step" in entry && entry.step === asked.step ? entry : undefined,
    );
    return answer.kind === "reply" || answer.kind === "broken" ? answer : next;
  }

  private stopAtRefusal(expected: string, answer: Answer): Promise<never> {
    if (answer.kind === "reply") return this.stop(broken(expected, refusal(answer), answer.seq));
    return this.stop(broken(expected, answer.detail, answer.seq), DISTURBED);
  }

  /** Hands the requests to the gateway, which sends them at the scenario's next restart or next socket. */
  private hold(requests: Record<string, HttpRequest>, heldFor: "restart" | "open"): Promise<RecordedAction[]> {
    const actions = Object.entries(requests).map(([label, request]) =>
      this.timeline.act({ ...requestAction(label, request), heldFor }),
    );
    return Promise.all(actions);
  }

  /** Whether more than `ms` lie between the two entries. If so, the host is told that a wait ran out. */
  private hasRunOut(ms: number, first: Entry, last: Entry): boolean {
    if (last.ms - first.ms <= ms) return false;
    this.timeline.host.timedOut?.(first.ms, last.ms);
    return true;
  }

  private async replyOrStop(request: HttpRequest, asked: Entry, answer: Answer): Promise<Reply> {
    if (answer.kind === "reply") return answer;
    return this.stop(broken(replyTo(request), answer.detail, asked.seq, answer.seq), DISTURBED);
  }

  private async exchange(
    label: string,
    request: HttpRequest,
    pauseMs: number,
  ): Promise<{ asked: Entry; reply: Reply }> {
    const { entry: asked, next } = await this.timeline.act(requestAction(label, request), pauseMs);
    const answer = await this.timeline.expect(replyTo(request), next, answerTo(asked));
    return { asked, reply: await this.replyOrStop(request, asked, answer) };
  }

  /** The body of a reply to this request. Another status, or a body that breaks the schema, stops the scenario. */
  bodyOf<T>({ method, path }: HttpRequest, reply: Reply, status: number, schema: Schema<T>): Promise<Seen<T>> {
    if (reply.status !== status) {
      const failure = broken(`${status} to ${method} ${path}`, refusal(reply), reply.seq);
      // Other scenarios may have used up the server's limit on requests or runs.
      return this.stop(failure, { disturbed: reply.status === 429 });
    }
    const { validate } = this.timeline.host;
    return this.timeline.guard(() => ({ value: parse(validate, schema, reply.body, reply.seq), at: reply.seq }));
  }

  /** A control is the set-up's work, so the controller limits its time, and the candidate's deadline does not apply. */
  private async control(action: NewAction, pauseMs = 0): Promise<Extract<Entry, { kind: "done" }>> {
    const { entry: asked, next } = await this.timeline.act(action, pauseMs);
    const done = await this.timeline.first(next, (entry) =>
      entry.kind === "done" && entry.step === asked.step ? entry : undefined,
    );
    if (done.outcome === "failed") {
      const name = action.kind === "start-second" ? "start of a second server" : action.kind;
      await this.stop(broken(`the ${name} to succeed`, done.detail, done.seq), DISTURBED);
    }
    if (done.outcome === "unavailable") {
      await this.timeline.end({ result: "blocked", code: "control-unavailable", reason: done.detail });
    }
    return done;
  }
}
