/** The service's routes, and which token opens each. */

import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import * as z from "zod";
import { RunFolder } from "../controller/state/run-folder.ts";
import { Blocked, type BlockedCode, causeOf, orBlock, UsageError } from "../evidence-schema/blocked.ts";
import { hasBearerKey } from "../evidence-schema/keys.ts";
import { MAX_TRANSFER_BYTES } from "../platform/http.ts";
import { readUpTo } from "../platform/streams.ts";
import { ApprovalWithBundle, Claim, Heartbeat, Order, type TokenKind } from "./api/formats.ts";
import { answerClaim, deliver } from "./claims.ts";
import { activate, cancel, queue, release, terms, waive } from "./orders.ts";
import type { Service } from "./service.ts";

export type Tokens = Readonly<Record<TokenKind, string>>;

type Handler = (service: Service, request: IncomingMessage, part: string) => Promise<unknown>;

async function bytes(request: IncomingMessage, limit: number): Promise<Buffer> {
  const body = Number(request.headers["content-length"]) > limit ? undefined : await readUpTo(request, limit);
  if (!body) throw new Blocked("request-refused", `The request is over ${limit} bytes.`);
  return body;
}

async function json<T>(request: IncomingMessage, schema: z.ZodType<T>, limit = 2 ** 20): Promise<T> {
  const body = await bytes(request, limit);
  return orBlock("request-refused", "The request is malformed", () => schema.parse(JSON.parse(String(body))));
}

async function present(what: string, found: Promise<Buffer | undefined>): Promise<Buffer> {
  return (await found) ?? Promise.reject(new Blocked("not-found", `The controller has no ${what}.`));
}

class Page {
  constructor(readonly gzipped: Buffer) {}
}

async function report({ settings }: Service, run = "", seal = ""): Promise<Page> {
  const path = new RunFolder(settings.records.address, run).report(seal);
  return new Page(
    await present(
      "such report",
      readFile(path).catch(() => undefined),
    ),
  );
}

const Waiving = z.object({ waiver: z.string() });
const READERS: TokenKind[] = ["publisher", "operator"];

const ROUTES: [route: RegExp, who: TokenKind[] | "anyone", handle: Handler][] = [
  [/^PUT claims\/(\w{32,64})$/, ["claim"], async (s, r, secret) => answerClaim(s, secret, await json(r, Claim))],
  [
    /^PUT claims\/(\w{32,64})\/evidence$/,
    ["claim"],
    (s, r, secret) => deliver(s, secret, () => bytes(r, MAX_TRANSFER_BYTES)),
  ],
  [/^GET terms\/(\w{64})$/, "anyone", (s, _, digest) => terms(s, digest)],
  [/^GET reports\/([\w-]{1,64}\/\w{64})$/, "anyone", (s, _, part) => report(s, ...part.split("/"))],
  [/^GET status$/, READERS, (s) => s.status()],
  [/^GET log$/, READERS, (s) => s.settings.records.log()],
  [
    /^GET runs\/([\w-]{1,64})\/evidence$/,
    READERS,
    (s, _, run) => present(`evidence of ${run}`, s.settings.records.evidence(run)),
  ],
  [/^GET bundles\/(\w{64})$/, READERS, (s, _, digest) => present("such bundle", s.settings.records.bundle(digest))],
  [
    /^PUT publisher$/,
    ["publisher"],
    async (s, r) => {
      s.publisher = { ...(await json(r, Heartbeat)), at: new Date().toISOString() };
    },
  ],
  [/^POST jobs$/, ["operator"], async (s, r) => queue(s, await json(r, Order))],
  [/^DELETE jobs\/([\w-]{1,64})$/, ["operator"], (s, _, id) => cancel(s, id)],
  [/^DELETE runs\/([\w-]{1,64})\/storage$/, ["operator"], (s, _, run) => release(s, run)],
  [
    /^PUT approval$/,
    ["operator"],
    async (s, r) => {
      const { approval, bundle } = await json(r, ApprovalWithBundle, 2 ** 25);
      return activate(s, approval, Buffer.from(bundle, "base64"));
    },
  ],
  [/^POST waivers$/, ["operator"], async (s, r) => waive(s, (await json(r, Waiving)).waiver)],
];

const STATUS: Partial<Record<BlockedCode, number>> = {
  "token-refused": 401,
  "not-found": 404,
  "queue-full": 429,
  "internal-error": 500,
};

async function route(service: Service, tokens: Tokens, request: IncomingMessage): Promise<unknown> {
  const asked = `${request.method} ${/^\/v1\/(.*)/.exec(request.url ?? "")?.[1]}`;
  const [pattern, who, handle] = ROUTES.find(([each]) => each.test(asked)) ?? [];
  if (!pattern || !who || !handle) throw new Blocked("not-found", "The controller has no such route or run.");
  if (who !== "anyone" && !who.some((kind) => hasBearerKey(request.headers.authorization, tokens[kind]))) {
    throw new Blocked("token-refused", `The controller wants its ${who.join(" or ")} token for this.`);
  }
  return handle(service, request, pattern.exec(asked)?.[1] ?? "");
}

export async function answer(
  service: Service,
  tokens: Tokens,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const send = (status: number, body: unknown = {}): void => {
    const [bytes, headers] =
      body instanceof Page
        ? [body.gzipped, { "content-type": "text/html", "content-encoding": "gzip" }]
        : Buffer.isBuffer(body)
          ? [body, { "content-type": "application/octet-stream" }]
          : [JSON.stringify(body), { "content-type": "application/json" }];
    response.writeHead(status, { ...headers, "cache-control": "no-store", connection: "close" }).end(bytes);
  };
  try {
    send(200, await route(service, tokens, request));
  } catch (thrown) {
    const error = causeOf(thrown instanceof UsageError ? new Blocked("request-refused", thrown.message) : thrown);
    send(STATUS[error.code] ?? 400, { error });
  }
}
