/** One run, as the provider sees it: the model routes that the candidate calls, and the witness of those calls. */
import type { KeyObject } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { type Redact, redactor } from "../evidence-schema/content.ts";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import type { ModelCall, ProviderCommand, ProviderNotice, Unanswered } from "../evidence-schema/provider.ts";
import { readUpTo } from "../platform/streams.ts";
import { chatCompletions } from "./apis/chat-completions.ts";
import { messages } from "./apis/messages.ts";
import { responses } from "./apis/responses.ts";
import type { ApiError, Question, WireFormat } from "./apis/wire-format.ts";
import { type Script, scriptFor } from "./scripts.ts";
import { sendError, sendJson, sendReply } from "./send.ts";
import { Sites } from "./sites.ts";
import { Witness } from "./witness.ts";

const FORMAT_BY_ROUTE: ReadonlyMap<string, WireFormat> = new Map([
  ["POST /v1/chat/completions", chatCompletions],
  ["POST /v1/responses", responses],
  ["POST /v1/messages", messages],
]);

const MODELS = { object: "list", data: [{ id: "scripted", object: "model", created: 0, owned_by: "assay" }] };

const ERRORS: Readonly<Record<Unanswered, ApiError>> = {
  "wrong-key": { status: 401, message: "Wrong key." },
  malformed: { status: 400, message: "The body is not a request of this API." },
  "no-script": { status: 400, message: "No reply is scripted for this request." },
  "no-reply": { status: 400, message: "No reply is scripted for this request." },
};

/** Anthropic's clients send the key as `x-api-key`. OpenAI's APIs take only a bearer token. */
function hasKey({ headers }: IncomingMessage, key: string, format: WireFormat | undefined): boolean {
  if (hasBearerKey(headers.authorization, key)) return true;
  if (format === chatCompletions || format === responses) return false;
  const apiKey = headers["x-api-key"];
  return typeof apiKey === "string" && hasBearerKey(`Bearer ${apiKey}`, key);
}

/** Undefined if the body is not a request of this API. */
function questionIn(body: Buffer, format: WireFormat): Question | undefined {
  try {
    return format.parse(JSON.parse(body.toString()));
  } catch {
    return undefined;
  }
}

export class Session {
  readonly scripts = new Map<string, Script>();
  readonly sites: Sites;
  private readonly witness: Witness;
  private readonly redact: Redact;
  private closed = false;

  constructor(
    private readonly run: Extract<ProviderCommand, { kind: "open" }>,
    private readonly notify: (notice: ProviderNotice) => void,
  ) {
    this.redact = redactor(...run.values);
    this.witness = new Witness("witness", (line) => notify({ kind: "call", line }));
    this.sites = new Sites(
      new Witness("sites", (line) => notify({ kind: "visit", line })),
      this.redact,
      run.limits,
      (detail) => notify({ kind: "flood", detail }),
    );
  }

  /** The three APIs, the list of models and the scenarios' sites and peers are all that the model's address serves, whatever the key. */
  async serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    if (!this.closed && request.url?.startsWith("/sites/")) return this.sites.serve(request, response);
    const route = `${request.method} ${request.url}`;
    // A query, such as Anthropic's `?beta=true`, does not change the API.
    const [routeWithoutQuery = ""] = route.split("?");
    const format = FORMAT_BY_ROUTE.get(routeWithoutQuery);
    const authorized = hasKey(request, this.run.modelKey, format);
    if (format) return this.answer(request, response, format, authorized);
    if (routeWithoutQuery !== "GET /v1/models") return this.refuse(request, response, authorized, route);
    if (!authorized) return sendError(response, ERRORS["wrong-key"]);
    return sendJson(response, 200, MODELS);
  }

  end(scenario: string): void {
    for (const script of this.scripts.values()) if (script.scenario === scenario) script.end();
    this.sites.end(scenario);
  }

  /** A cue names either a script or a peer. */
  release(cue: string): void {
    this.scripts.get(cue)?.holds.release();
    this.sites.release(cue);
  }

  /** Ends the witnesses, and sends their signed statements to the controller. */
  async close(key: KeyObject): Promise<void> {
    this.closed = true;
    this.sites.close();
    const sites = this.sites.isUsed() ? await this.sites.witness.sign(this.run, key) : undefined;
    this.notify({ kind: "witness", envelope: await this.witness.sign(this.run, key), sites });
  }

  /** A server that was given the wrong address or model calls here. The witness keeps the call, so that the judge can say so. */
  private async refuse(
    request: IncomingMessage,
    response: ServerResponse,
    authorized: boolean,
    route: string,
  ): Promise<unknown> {
    const { limits } = this.run;
    const body = (await readUpTo(request, limits.message)) ?? Buffer.alloc(0);
    const script = scriptFor(this.scripts.values(), body.toString());
    const isFromCandidate = authorized || script !== undefined;
    if (isFromCandidate && !this.closed && this.witness.bytes <= limits.witness) {
      const source = { scenario: script?.scenario ?? null, cue: script?.cue ?? null, authorized };
      const refused = this.redact(route).text.slice(0, 200);
      this.witness.add({ call: this.witness.count, ...source, request: this.redact(body), reply: null, refused });
    }
    return sendError(response, { status: 404, message: "No such route." });
  }

  private async answer(
    request: IncomingMessage,
    response: ServerResponse,
    format: WireFormat,
    authorized: boolean,
  ): Promise<unknown> {
    const { limits } = this.run;
    const body = await readUpTo(request, limits.message);
    if (this.closed) return sendError(response, { status: 401, message: "The run is over." }, format);
    const question = body ? questionIn(body, format) : undefined;
    const script = body ? scriptFor(this.scripts.values(), question?.text ?? body.toString()) : undefined;
    // With neither the key nor a cue, a call can come from anyone. It must not count against the candidate.
    if (!authorized && !script) return sendError(response, ERRORS["wrong-key"], format);
    if (!body) return this.refuseFlood(response, format, `a model call over ${limits.message} bytes`);
    if (this.witness.bytes > limits.witness) {
      return this.refuseFlood(response, format, `more than ${limits.witness} bytes of model calls`);
    }

    const line: ModelCall = {
      call: this.witness.count,
      scenario: script?.scenario ?? null,
      cue: script?.cue ?? null,
      authorized,
      api: format === chatCompletions ? undefined : format.api,
      request: this.redact(body),
      reply: null,
    };
    const leaveUnanswered = (unanswered: Unanswered): void => {
      this.witness.add({ ...line, unanswered });
      sendError(response, ERRORS[unanswered], format);
    };
    if (!authorized) return leaveUnanswered("wrong-key");
    if (!question) return leaveUnanswered("malformed");
    if (!script) return leaveUnanswered("no-script");
    const chosen = script.takeReply(question);
    if (!chosen) return leaveUnanswered("no-reply");

    const { index, reply } = chosen;
    this.witness.add(index === null ? { ...line, byDefault: true } : { ...line, reply: index });
    const hungUp = new AbortController();
    response.on("close", () => hungUp.abort());
    const mayAnswer = async (): Promise<boolean> => (reply.held ? this.hold(script, hungUp.signal) : true);
    return sendReply(response, { number: line.call, format, question }, reply, mayAnswer);
  }

  /** Resolves when the scenario releases the call. False if the caller has hung up or the scenario has ended first. */
  private async hold(script: Script, hungUp: AbortSignal): Promise<boolean> {
    const isReleased = await script.holds.hold(hungUp);
    if (isReleased) return true;
    if (hungUp.aborted && !this.closed) this.notify({ kind: "left", scenario: script.scenario, cue: script.cue });
    return false;
  }

  private refuseFlood(response: ServerResponse, format: WireFormat, detail: string): void {
    this.notify({ kind: "flood", detail });
    sendError(response, { status: 413, message: `Refused: ${detail}.` }, format);
  }
}
