/** One scenario's requests and sockets. It fills keys in on the way out, and redacts them from all that comes back. */
import { setMaxListeners } from "node:events";
import { connect } from "node:net";
import { WebSocket } from "ws";
import { messageOf } from "../../evidence-schema/blocked.ts";
import { fill, fillAll, type Redact, redactor, type Values } from "../../evidence-schema/content.ts";
import type { Action, Fact } from "../../evidence-schema/record.ts";
import { readUpTo } from "../../platform/streams.ts";
import { type Answer, type Endpoint, exchange, isLocalError } from "../http.ts";
import type { Run } from "../run.ts";

type Step = Pick<Action, "scenario" | "label" | "step">;
type Of<Kind> = Extract<Action, { kind: Kind }>;

const ABNORMAL_CLOSURE = 1006;
const INTERNAL_ERROR = 1011;

/** Whether a good server could also have done this, had the machine been short of something. */
function isTrouble(fact: Fact): boolean {
  if (fact.kind === "reply") return fact.status >= 500;
  if (fact.kind === "closed") return fact.code === ABNORMAL_CLOSURE || fact.code === INTERNAL_ERROR;
  return fact.kind === "broken";
}

export class Traffic {
  private readonly sockets = new Map<string, WebSocket>();
  private readonly stopped = new AbortController();
  private readonly redact: Redact;
  private bytes = 0;

  constructor(
    private readonly run: Run,
    private readonly scenario: string,
    private readonly values: Values,
  ) {
    this.redact = redactor(values);
    setMaxListeners(0, this.stopped.signal);
  }

  async request(to: Endpoint, { scenario, label, step, method, path, headers, body }: Of<"request">): Promise<void> {
    const { values } = this;
    const request = {
      method,
      path: fill(path, values),
      headers: fillAll(headers, values),
      body: body && fill(body, values),
    };
    await exchange(to, request, this.run.plan.configuration.limits.message, this.stopped.signal).then(
      (answer) => this.observe(this.reply({ scenario, label, step }, answer)),
      (error: unknown) => this.observe(this.broken({ scenario, label, step }, error)),
    );
  }

  open({ url, socketPath }: Endpoint, { scenario, label, step, path, headers }: Of<"open">): void {
    if (this.stopped.signal.aborted) return;
    const at = { scenario, label, step };
    const limit = this.run.plan.configuration.limits.message;
    const viaUnixSocket = socketPath ? { createConnection: () => connect(socketPath) } : {};
    const socket = new WebSocket(url + fill(path, this.values), {
      headers: fillAll(headers, this.values),
      maxPayload: limit,
      perMessageDeflate: false,
      ...viaUnixSocket,
    });
    this.close(label);
    this.sockets.set(label, socket);
    // A socket that was closed or replaced under its label is no longer recorded.
    const record = (fact: Fact): void => {
      if (this.sockets.get(label) === socket) this.observe(fact);
    };
    const recordLast = (fact: Fact): void => {
      record(fact);
      if (this.sockets.get(label) === socket) this.sockets.delete(label);
      socket.terminate();
    };
    socket.on("open", () => record({ kind: "opened", ...at }));
    socket.on("message", (data: Buffer, binary) =>
      record({ kind: "frame", scenario, label, step, data: this.redact(data), binary: binary || undefined }),
    );
    socket.on("close", (code, reason) => recordLast({ kind: "closed", ...at, code, reason: this.redact(reason) }));
    socket.on("error", (error) => recordLast(this.broken(at, error)));
    socket.on("unexpected-response", (_request, response) => {
      const { statusCode: status = 0, headers } = response;
      readUpTo(response, limit).then(
        (body) => {
          if (body) recordLast(this.reply(at, { status, headers, body }));
          else recordLast(this.broken(at, `a body over ${limit} bytes`));
        },
        (error: unknown) => recordLast(this.broken(at, error)),
      );
    });
  }

  send({ label, text }: Of<"send">): void {
    const socket = this.sockets.get(label);
    if (socket?.readyState === WebSocket.OPEN) socket.send(fill(text, this.values));
  }

  /** Records what passes between a released client and the server, within the scenario's limit. */
  readonly tap = (what: string, data: Buffer): void =>
    this.observe({ kind: "tapped", scenario: this.scenario, what: this.redact(what).text, data: this.redact(data) });

  stall(label: string): void {
    this.sockets.get(label)?.pause();
  }

  /** Nothing that the socket does from here on is recorded, so the socket gets only a second to close. */
  close(label: string): void {
    const socket = this.sockets.get(label);
    this.sockets.delete(label);
    socket?.close(1000);
    setTimeout(() => socket?.terminate(), 1000).unref();
  }

  stop(): void {
    this.stopped.abort();
    for (const label of this.sockets.keys()) this.close(label);
  }

  private reply(at: Step, { status, headers, body }: Answer): Fact {
    return { kind: "reply", ...at, status, headers: this.redact(JSON.stringify(headers)), body: this.redact(body) };
  }

  private broken(at: Step, error: unknown): Fact {
    if (isLocalError(error)) this.run.abort(error);
    return { kind: "broken", ...at, detail: this.redact(messageOf(error)).text };
  }

  private observe(fact: Fact): void {
    if (this.stopped.signal.aborted || this.run.signal.aborted) return;
    this.bytes += this.run.record(fact);
    if (isTrouble(fact)) this.run.watch.look();
    const limit = this.run.plan.configuration.limits.scenario;
    if (this.bytes <= limit) return;
    this.stop();
    this.run.record({ kind: "flood", scenario: this.scenario, detail: `more than ${limit} bytes in one scenario` });
  }
}
