/** The service's routes, and which token opens each. */
import type { RequestListener } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { Hono, type MiddlewareHandler } from "hono";
import * as z from "zod";
import { Blocked, messageOf } from "../evidence-schema/blocked.ts";
import { MAX_TRANSFER_BYTES } from "../platform/http.ts";
import { ApprovalWithBundle, Claim, Heartbeat, Order, type TokenKind } from "./api/formats.ts";
import { bytesReply, errorReply, gzippedHtmlReply, jsonReply, readBytes, readJson, reply } from "./bodies.ts";
import { answerClaim, deliver } from "./claims.ts";
import { metricsOf } from "./metrics.ts";
import { acceptGap, activate, cancel, queue, removeStorage, waive } from "./orders.ts";
import { approvalWithBundle, gzippedReport } from "./public-items.ts";
import { QUEUE_LOOP, type Service } from "./service.ts";
import { PAGE_POLICY, statusPage } from "./status-page.ts";
import { asBearer, checkToken, hasToken, type Tokens } from "./tokens.ts";

type Env = { Bindings: HttpBindings };

const MAX_APPROVAL_BYTES = 2 ** 25;
const WaiverBody = z.object({ waiver: z.string() });
const GapBody = z.object({ gap: z.string() });

// Parameters become parts of file names, so none of these patterns admits a dot, a slash or a percent sign.
const ID = "{[\\w-]{1,64}}";
const DIGEST = "{\\w{64}}";
const SECRET = "{\\w{32,64}}";

/** Goes before a route's handler, so no body is read until the token has been checked. */
function requireToken(tokens: Tokens, ...allowed: TokenKind[]): MiddlewareHandler<Env> {
  return (c, next) => {
    checkToken(c.env.incoming.headers.authorization, tokens, allowed);
    return next();
  };
}

function addPublicRoutes(app: Hono<Env>, service: Service): void {
  app.get("/healthz", () => {
    const ok = !service.heldUp.has(QUEUE_LOOP);
    return jsonReply({ ok }, ok ? 200 : 503);
  });
  app.get(`/v1/terms/:digest${DIGEST}`, async (c) => {
    return jsonReply(await approvalWithBundle(service, c.req.param("digest")));
  });
  app.get(`/v1/reports/:run${ID}/:seal${DIGEST}`, async (c) => {
    return gzippedHtmlReply(await gzippedReport(service, c.req.param("run"), c.req.param("seal")));
  });
}

function addViewerRoutes(app: Hono<Env>, service: Service, tokens: Tokens): void {
  const viewers: TokenKind[] = ["viewer", "publisher", "operator"];
  const viewerToken = requireToken(tokens, ...viewers);
  app.get("/v1/overview", viewerToken, async () => jsonReply(await service.overview()));
  app.get("/metrics", viewerToken, async () => {
    return reply(200, metricsOf(await service.overview()), { "content-type": "text/plain; version=0.0.4" });
  });
  // A browser sends its password again unasked, also for another site's request. So only this page takes a password.
  app.get("/", async (c) => {
    if (!hasToken(asBearer(c.env.incoming.headers.authorization), tokens, viewers)) {
      const headers = { "content-type": "text/plain", "www-authenticate": 'Basic realm="assay"' };
      return reply(401, "Give any user name, and the content of keys/viewer.token as the password.\n", headers);
    }
    const headers = { "content-type": "text/html; charset=utf-8", "content-security-policy": PAGE_POLICY };
    return reply(200, await statusPage(await service.overview()), headers);
  });
}

function addClaimRoutes(app: Hono<Env>, service: Service, tokens: Tokens): void {
  const claimToken = requireToken(tokens, "claim");
  app.put(`/v1/claims/:secret${SECRET}`, claimToken, async (c) => {
    const claim = await readJson(c.env.incoming, Claim);
    return jsonReply(await answerClaim(service, c.req.param("secret"), claim));
  });
  app.put(`/v1/claims/:secret${SECRET}/evidence`, claimToken, async (c) => {
    await deliver(service, c.req.param("secret"), () => readBytes(c.env.incoming, MAX_TRANSFER_BYTES));
    return jsonReply({});
  });
}

function addReadingRoutes(app: Hono<Env>, service: Service, tokens: Tokens): void {
  const { records } = service.settings;
  const publisherOrOperatorToken = requireToken(tokens, "publisher", "operator");
  app.get("/v1/status", publisherOrOperatorToken, async () => jsonReply(await service.status()));
  app.get("/v1/log", publisherOrOperatorToken, () => jsonReply(records.log.entries()));
  app.get("/v1/log/:page{\\d{1,6}}", publisherOrOperatorToken, async (c) => {
    return jsonReply(await records.logPage(Number(c.req.param("page"))));
  });
  app.get("/v1/storage", publisherOrOperatorToken, async () => jsonReply(await records.keptStorage()));
  app.get(`/v1/runs/:run${ID}/evidence`, publisherOrOperatorToken, async (c) => {
    const run = c.req.param("run");
    const archive = await records.evidence(run);
    if (!archive) throw new Blocked("not-found", `The controller has no evidence of ${run}.`);
    return bytesReply(archive);
  });
  app.get(`/v1/bundles/:digest${DIGEST}`, publisherOrOperatorToken, async (c) => {
    const bundle = await records.bundle(c.req.param("digest"));
    if (!bundle) throw new Blocked("not-found", "The controller has no such bundle.");
    return bytesReply(bundle);
  });
}

function addPublisherRoutes(app: Hono<Env>, service: Service, tokens: Tokens): void {
  app.put("/v1/publisher", requireToken(tokens, "publisher"), async (c) => {
    service.publisher.hear(await readJson(c.env.incoming, Heartbeat));
    return jsonReply({});
  });
}

function addOperatorRoutes(app: Hono<Env>, service: Service, tokens: Tokens): void {
  const operatorToken = requireToken(tokens, "operator");
  app.post("/v1/jobs", operatorToken, async (c) => {
    const order = await readJson(c.env.incoming, Order);
    return jsonReply(await queue(service, order));
  });
  app.delete(`/v1/jobs/:job${ID}`, operatorToken, (c) => {
    cancel(service, c.req.param("job"));
    return jsonReply({});
  });
  app.get(`/v1/runs/:run${ID}/storage`, operatorToken, async (c) => {
    return bytesReply(await service.settings.records.storage(c.req.param("run")));
  });
  app.delete(`/v1/runs/:run${ID}/storage`, operatorToken, async (c) => {
    await removeStorage(service, c.req.param("run"));
    return jsonReply({});
  });
  app.put("/v1/approval", operatorToken, async (c) => {
    const { approval, bundle } = await readJson(c.env.incoming, ApprovalWithBundle, MAX_APPROVAL_BYTES);
    await activate(service, approval, Buffer.from(bundle, "base64"));
    return jsonReply({});
  });
  app.post("/v1/waivers", operatorToken, async (c) => {
    const { waiver } = await readJson(c.env.incoming, WaiverBody);
    await waive(service, waiver);
    return jsonReply({});
  });
  app.post("/v1/gaps", operatorToken, async (c) => {
    await acceptGap(service, (await readJson(c.env.incoming, GapBody)).gap);
    return jsonReply({});
  });
}

function noSuchRoute(): Response {
  return errorReply(new Blocked("not-found", "The controller has no such route or run."));
}

export function requestListener(service: Service, tokens: Tokens): RequestListener {
  // A route must match the request's target as it was sent: nothing is decoded, and a query matches no route.
  const app = new Hono<Env>({ getPath: (_request, options) => options?.env?.incoming.url ?? "" });
  // Hono would answer HEAD by the route for GET.
  app.use(async (c, next) => (c.env.incoming.method === "HEAD" ? noSuchRoute() : next()));
  addPublicRoutes(app, service);
  addViewerRoutes(app, service, tokens);
  addClaimRoutes(app, service, tokens);
  addReadingRoutes(app, service, tokens);
  addPublisherRoutes(app, service, tokens);
  addOperatorRoutes(app, service, tokens);
  app.notFound(noSuchRoute);
  app.onError(errorReply);

  return getRequestListener(app.fetch, {
    // For a request of HTTP/1.0 that names no host. No route reads the host.
    hostname: "localhost",
    overrideGlobalObjects: false,
    // The adapter would read on in a body that has been refused.
    autoCleanupIncoming: false,
    errorHandler: (error) =>
      errorReply(new Blocked("request-refused", `The request is malformed: ${messageOf(error)}`)),
  });
}
