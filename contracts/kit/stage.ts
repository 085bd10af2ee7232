import type { ModelReply } from "../../evidence-schema/provider.ts";
import type { Entry } from "../../evidence-schema/record.ts";
import { broken, clip, type Failure } from "./finding.ts";
import type { Seen } from "./observed.ts";
import { parse, type Schema } from "./schema.ts";
import { Socket } from "./socket.ts";
import type { Intent, Timeline } from "./timeline.ts";

/** Paths, headers and bodies may hold placeholders: `{{session-key}}`, `{{provider-url}}`, `{{provider-key}}`, `{{storage}}`. */
export type HttpRequest = Omit<Extract<Intent, { kind: "request" }>, "kind" | "label">;
export type Reply = Extract<Entry, { kind: "reply" }>;

const POLL_PAUSE_MS = 50;

function refusal({ status, body }: Reply): string {
  return `${status} ${clip(body.text)}`.trim();
}

/** What a scenario acts with. Every step has a label, by which rules find it in the record. */
export class Stage {
  private readonly socketLabels = new Set<string>();

  constructor(private readonly timeline: Timeline) {}

  /** Text that no candidate can guess, and that is the same in the replay. */
  nonce(name: string): string {
    return this.timeline.host.nonce(`${this.timeline.scenario}/${name}`);
  }

  /** Ends the scenario because the candidate left it no way on. The rule `completes` fails with this. */
  stop(failure: Failure, { needsProvider = false } = {}): Promise<never> {
    return this.timeline.end(failure, needsProvider);
  }

  /** The reply, whatever its status. */
  async request(label: string, request: HttpRequest): Promise<Reply> {
    return (await this.exchange(label, request, 0)).reply;
  }

  /** The reply's body. Another status, or a body that breaks the schema, stops the scenario. */
  async json<T>(label: string, request: HttpRequest, status: number, schema: Schema<T>): Promise<Seen<T>> {
    return this.read(request, await this.request(label, request), status, schema);
  }

  /** Repeats a read until `done`. Only a request that was sent after the deadline can time the wait out. */
  async poll<T>(
    label: string,
    request: HttpRequest,
    schema: Schema<T>,
    goal: string,
    done: (body: T, askedAt: number) => boolean,
  ): Promise<Seen<T>> {
    const { waitMs } = this.timeline.host;
    for (let first: Entry | undefined; ; ) {
      const { asked, reply } = await this.exchange(label, request, first ? POLL_PAUSE_MS : 0);
      const body = await this.read(request, reply, 200, schema);
      if (done(body.value, asked.seq)) return body;
      first ??= asked;
      if (asked.ms - first.ms > waitMs) {
        return this.stop(broken(goal, `none in ${waitMs / 1000} s`, first.seq, reply.seq), { needsProvider: true });
      }
    }
  }

  /** Opens a WebSocket whose frames must all match the schema. A refusal stops the scenario. */
  async socket<T>(label: string, target: Pick<HttpRequest, "path" | "headers">, schema: Schema<T>): Promise<Socket<T>> {
    if (this.socketLabels.has(label)) throw new Error(`two sockets are labelled "${label}"`);
    this.socketLabels.add(label);
    const { entry: open, next } = await this.timeline.act({ kind: "open", label, ...target });
    const expected = `the socket ${target.path} to open`;
    const answer = await this.timeline.expect(expected, next, (entry) =>
      "step" in entry && entry.step === open.step ? entry : undefined,
    );
    if (answer.kind === "reply") return this.stop(broken(expected, refusal(answer), open.seq, answer.seq));
    if (answer.kind === "broken") return this.stop(broken(expected, answer.detail, open.seq, answer.seq));
    return new Socket(this.timeline, label, next, schema);
  }

  /** Tells the provider what to answer, in turn, to calls in which this cue stands last. */
  script(label: string, cue: string, replies: ModelReply[]): Promise<void> {
    return this.control({ kind: "script", label, cue, replies });
  }

  /** Lets the script's next held reply go. */
  release(cue: string): Promise<void> {
    return this.control({ kind: "release", label: "provider", cue });
  }

  /** Where in the record the calls with this cue have arrived so far. */
  modelCalls(cue: string): number[] {
    return this.timeline.entries
      .filter((entry) => entry.kind === "model-call" && entry.cue === cue)
      .map(({ seq }) => seq);
  }

  async untilModelCalls(cue: string, count: number): Promise<void> {
    let seen = 0;
    await this.timeline.expect(`model call ${count} for ${cue}`, 0, (entry) =>
      entry.kind === "model-call" && entry.cue === cue && ++seen === count ? entry : undefined,
    );
  }

  /** Kills the server's whole process tree and starts it on the same storage, once no other scenario is under way. */
  restart(): Promise<void> {
    return this.control({ kind: "restart", label: "controller" });
  }

  private async exchange(
    label: string,
    request: HttpRequest,
    pauseMs: number,
  ): Promise<{ asked: Entry; reply: Reply }> {
    const { entry: asked, next } = await this.timeline.act({ kind: "request", label, ...request }, pauseMs);
    const expected = `a reply to ${request.method} ${request.path}`;
    const answer = await this.timeline.expect(expected, next, (entry) =>
      (entry.kind === "reply" || entry.kind === "broken") && entry.step === asked.step ? entry : undefined,
    );
    if (answer.kind === "broken") return this.stop(broken(expected, answer.detail, asked.seq, answer.seq));
    return { asked, reply: answer };
  }

  private read<T>({ method, path }: HttpRequest, reply: Reply, status: number, schema: Schema<T>): Promise<Seen<T>> {
    if (reply.status !== status) return this.stop(broken(`${status} to ${method} ${path}`, refusal(reply), reply.seq));
    const { validate } = this.timeline.host;
    return this.timeline.guard(() => ({ value: parse(validate, schema, reply.body, reply.seq), at: reply.seq }));
  }

  /** A control is the set-up's work, so the controller bounds it and the candidate's deadline does not. */
  private async control(intent: Intent): Promise<void> {
    const { entry: asked, next } = await this.timeline.act(intent);
    const done = await this.timeline.first(next, (entry) =>
      entry.kind === "done" && entry.step === asked.step ? entry : undefined,
    );
    if (done.outcome === "failed") await this.stop(broken(`the ${intent.kind} to succeed`, done.detail, done.seq));
    if (done.outcome === "unavailable") {
      await this.timeline.end({ result: "blocked", code: "control-unavailable", reason: done.detail });
    }
  }
}
