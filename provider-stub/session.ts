/** One run, as the provider sees it: the model routes that the candidate calls, and the witness of those calls. */
import { createHash, type KeyObject } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { type Cutter, cutter } from "../evidence-schema/content.ts";
import { bears } from "../evidence-schema/digest.ts";
import { FILES } from "../evidence-schema/files.ts";
import type { ModelCall, ProviderCommand, ProviderNotice } from "../evidence-schema/provider.ts";
import { signStatement } from "../evidence-schema/statements.ts";
import { readUpTo } from "../evidence-schema/wire.ts";
import { parseRequest, sendError, sendJson, sendReply } from "./openai.ts";
import { type Script, scriptFor } from "./scripts.ts";

export class Session {
  readonly scripts = new Map<string, Script>();
  private readonly hash = createHash("sha256");
  private readonly cut: Cutter;
  private calls = 0;
  private bytes = 0;
  private closed = false;

  constructor(
    private readonly run: Extract<ProviderCommand, { kind: "open" }>,
    private readonly notify: (notice: ProviderNotice) => void,
  ) {
    this.cut = cutter(run.values);
  }

  /** These two routes are all that the model's address serves, whatever the key. */
  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const authorized = bears(request.headers.authorization, this.run.modelKey);
    const route = `${request.method} ${request.url}`;
    if (route === "POST /v1/chat/completions") return this.complete(request, response, authorized);
    if (route !== "GET /v1/models") return sendError(response, 404, "No such route.");
    if (!authorized) return sendError(response, 401, "Wrong key.");
    return sendJson(response, 200, { object: "list", data: [{ id: "scripted", object: "model", owned_by: "assay" }] });
  }

  /** Ends the witness, and gives its signed statement. */
  async close(key: KeyObject): Promise<string> {
    this.closed = true;
    const { run, approval } = this.run;
    const sha256 = this.hash.digest("hex");
    const witness = await signStatement(
      "witness",
      { run, approval, calls: this.calls, sha256 },
      { [FILES.calls]: sha256 },
      key,
    );
    return witness.envelope;
  }

  private async complete(request: IncomingMessage, response: ServerResponse, authorized: boolean): Promise<void> {
    const { limits } = this.run;
    const body = await readUpTo(request, limits.message);
    if (this.closed) return sendError(response, 401, "The run is over.");
    const chat = body && parseRequest(body.toString());
    const script = body && scriptFor(this.scripts.values(), chat?.text ?? body.toString());
    // With neither the key nor a cue, a call can come from anyone. It must not count against the candidate.
    if (!authorized && !script) return sendError(response, 401, "Wrong key.");
    if (!body || this.bytes > limits.witness) {
      const detail = body
        ? `more than ${limits.witness} bytes of model calls`
        : `a model call over ${limits.message} bytes`;
      this.notify({ kind: "flood", detail });
      return sendError(response, 413, `Refused: ${detail}.`);
    }

    const next = authorized && chat ? script?.take() : undefined;
    const call = this.calls++;
    const source = { scenario: script?.scenario ?? null, cue: script?.cue ?? null };
    this.witness({ call, ...source, authorized, request: this.cut(body), reply: next?.index ?? null });
    if (!authorized) return sendError(response, 401, "Wrong key.");
    if (!chat) return sendError(response, 400, "The body is not a chat completion request.");
    if (!next) return sendError(response, 400, "No reply is scripted for this request.");
    if (next.reply.held) await script?.hold();
    return sendReply(response, chat, call, next.reply);
  }

  /** The controller stores the line, but the digest that is signed is the one kept here. */
  private witness(call: ModelCall): void {
    const line = `${JSON.stringify(call)}\n`;
    this.hash.update(line);
    this.bytes += Buffer.byteLength(line);
    this.notify({ kind: "call", line });
  }
}
