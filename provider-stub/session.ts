/** One run, as the provider sees it: the model routes that the candidate calls, and the witness of those calls. */
import type { KeyObject } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { type Redact, redactor } from "../evidence-schema/content.ts";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import type { ProviderCommand, ProviderNotice } from "../evidence-schema/provider.ts";
import { readUpTo } from "../platform/streams.ts";
import { parseRequest, sendError, sendJson, sendReply } from "./openai.ts";
import { type Script, scriptFor } from "./scripts.ts";
import { Sites } from "./sites.ts";
import { Witness } from "./witness.ts";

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
      run.limits.witness,
    );
  }

  /** These two routes and the scenarios' sites are all that the model's address serves, whatever the key. */
  async serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    if (!this.closed && request.url?.startsWith("/sites/")) return this.sites.serve(request, response);
    const authorized = hasBearerKey(request.headers.authorization, this.run.modelKey);
    const route = `${request.method} ${request.url}`;
    if (route === "POST /v1/chat/completions") return this.complete(request, response, authorized);
    if (route !== "GET /v1/models") return this.refuse(request, response, authorized, route);
    if (!authorized) return sendError(response, 401, "Wrong key.");
    return sendJson(response, 200, { object: "list", data: [{ id: "scripted", object: "model", owned_by: "assay" }] });
  }

  end(scenario: string): void {
    for (const script of this.scripts.values()) if (script.scenario === scenario) script.end();
  }

  /** Ends the witnesses, and sends their signed statements to the controller. */
  async close(key: KeyObject): Promise<void> {
    this.closed = true;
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
    return sendError(response, 404, "No such route.");
  }

  private async complete(request: IncomingMessage, response: ServerResponse, authorized: boolean): Promise<unknown> {
    const { limits } = this.run;
    const body = await readUpTo(request, limits.message);
    if (this.closed) return sendError(response, 401, "The run is over.");
    const chat = body ? parseRequest(body.toString()) : undefined;
    const script = body ? scriptFor(this.scripts.values(), chat?.text ?? body.toString()) : undefined;
    // With neither the key nor a cue, a call can come from anyone. It must not count against the candidate.
    if (!authorized && !script) return sendError(response, 401, "Wrong key.");
    if (!body) return this.refuseFlood(response, `a model call over ${limits.message} bytes`);
    if (this.witness.bytes > limits.witness) {
      return this.refuseFlood(response, `more than ${limits.witness} bytes of model calls`);
    }

    const next = authorized && chat ? script?.nextReply() : undefined;
    const call = this.witness.count;
    const source = { scenario: script?.scenario ?? null, cue: script?.cue ?? null };
    this.witness.add({ call, ...source, authorized, request: this.redact(body), reply: next?.index ?? null });
    if (!authorized) return sendError(response, 401, "Wrong key.");
    if (!chat) return sendError(response, 400, "The body is not a chat completion request.");
    if (!script || !next) return sendError(response, 400, "No reply is scripted for this request.");
    const hungUp = new AbortController();
    response.on("close", () => hungUp.abort());
    const mayAnswer = async (): Promise<boolean> => (next.reply.held ? this.hold(script, hungUp.signal) : true);
    return sendReply(response, chat, call, next.reply, mayAnswer);
  }

  /** Resolves when the scenario releases the call. False if the caller has hung up or the scenario has ended first. */
  private async hold(script: Script, hungUp: AbortSignal): Promise<boolean> {
    const isReleased = await script.hold(hungUp);
    if (isReleased) return true;
    if (hungUp.aborted && !this.closed) this.notify({ kind: "left", scenario: script.scenario, cue: script.cue });
    return false;
  }

  private refuseFlood(response: ServerResponse, detail: string): void {
    this.notify({ kind: "flood", detail });
    sendError(response, 413, `Refused: ${detail}.`);
  }
}
