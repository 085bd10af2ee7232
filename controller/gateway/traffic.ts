/** One scenario's requests, sockets and streams. It fills keys in on the way out, and redacts them from all that comes back. */
import { setMaxListeners } from "node:events";
import { messageOf } from "../../evidence-schema/blocked.ts";
import { fill, fillAll, type Redact, redactor, type Values } from "../../evidence-schema/content.ts";
import type { Action, Fact } from "../../evidence-schema/record.ts";
import type { ServerLog } from "../hosting/server-log.ts";
import { type Answer, type Endpoint, exchange, isLocalError, type Request } from "../http.ts";
import type { Run } from "../run.ts";
import { ABNORMAL_CLOSURE, type Connection, type ConnectionListener } from "./connection.ts";
import { type Handshake, openSocket } from "./socket.ts";
import { openStream } from "./stream.ts";

type Step = Pick<Action, "scenario" | "label" | "step">;
type Of<Kind> = Extract<Action, { kind: Kind }>;

const INTERNAL_ERROR = 1011;

/** Whether a good server could also have done this, had the machine been short of something. */
function isTrouble(fact: Fact): boolean {
  if (fact.kind === "reply") return fact.status >= 500;
  if (fact.kind === "closed") return fact.code === ABNORMAL_CLOSURE || fact.code === INTERNAL_ERROR;
  return fact.kind === "broken";
}

export class Traffic {
  /** By label. Only what these connections receive is recorded. */
  private readonly connections = new Map<string, Connection>();
  private readonly stopped = new AbortController();
  private readonly redact: Redact;
  private bytes = 0;

  constructor(
    private readonly run: Run,
    private readonly scenario: string,
    private readonly values: Values,
    private readonly log: ServerLog | undefined,
  ) {
    this.redact = redactor(values);
    setMaxListeners(0, this.stopped.signal);
  }

  async request(to: Endpoint, action: Of<"request">): Promise<void> {
    const { scenario, label, step } = action;
    const logPosition = this.log?.position ?? 0;
    await exchange(to, this.filled(action), this.run.plan.configuration.limits.message, this.stopped.signal).then(
      (answer) => {
        this.observe(this.reply({ scenario, label, step }, answer));
        if (answer.status >= 500) this.log?.noteError({ scenario, step }, logPosition);
      },
      (error: unknown) => this.observe(this.broken({ scenario, label, step }, error)),
    );
  }

  connect(to: Endpoint, action: Of<"open" | "stream">): void {
    if (this.stopped.signal.aborted) return;
    const { scenario, label, step } = action;
    const { limits } = this.run.plan.configuration;
    this.close(label);
    const listener = this.listenerFor({ scenario, label, step }, () => this.connections.get(label) === connection);
    const connection: Connection =
      action.kind === "stream"
        ? openStream(to, { ...this.filled(action), format: action.format }, limits, listener)
        : openSocket(to, this.handshakeOf(action), limits.message, listener);
    this.connections.set(label, connection);
  }

  send({ label, text, binary }: Of<"send">): void {
    this.connections.get(label)?.send?.(binary ? this.filledBytes(text) : fill(text, this.values));
  }

  /** Records what passes between a released client and the server, within the scenario's limit. */
  readonly tap = (what: string, data: Buffer): void =>
    this.observe({ kind: "tapped", scenario: this.scenario, what: this.redact(what).text, data: this.redact(data) });

  stall(label: string): void {
    this.connections.get(label)?.stall();
  }

  close(label: string): void {
    const connection = this.connections.get(label);
    this.connections.delete(label);
    connection?.close();
  }

  stop(): void {
    this.stopped.abort();
    for (const label of this.connections.keys()) this.close(label);
  }

  private filled({ method, path, headers, body, latin1 }: Of<"request" | "stream">): Request {
    const { values } = this;
    const content = latin1 ? this.filledBytes(body ?? "") : body && fill(body, values);
    return { method, path: fill(path, values), headers: fillAll(headers, values), body: content };
  }

  /** `bytes` has one character for each byte. A placeholder in it gets its value as UTF-8. */
  private filledBytes(bytes: string): Buffer {
    const encoded = Object.entries(this.values).map(([name, value]) => [name, Buffer.from(value).toString("latin1")]);
    return Buffer.from(fill(bytes, Object.fromEntries(encoded)), "latin1");
  }

  private handshakeOf({ path, headers, protocols = [] }: Of<"open">): Handshake {
    const { values } = this;
    return {
      path: fill(path, values),
      headers: fillAll(headers, values),
      protocols: protocols.map((name) => fill(name, values)),
    };
  }

  /** `isCurrent` is false once the connection has been closed, or replaced under its label. */
  private listenerFor(at: Step, isCurrent: () => boolean): ConnectionListener {
    const record = (fact: Fact): void => {
      if (isCurrent()) this.observe(fact);
    };
    const recordLast = (fact: Fact): void => {
      record(fact);
      if (isCurrent()) this.connections.delete(at.label);
    };
    return {
      opened: ({ status, headers }) =>
        record({ kind: "opened", ...at, status, headers: this.redact(JSON.stringify(headers)) }),
      frame: (data, marks) => record({ kind: "frame", ...at, data: this.redact(data), ...marks }),
      refused: (answer) => recordLast(this.reply(at, answer)),
      closed: (code, reason) => recordLast({ kind: "closed", ...at, code, reason: this.redact(reason) }),
      broken: (error) => recordLast(this.broken(at, error)),
    };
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
