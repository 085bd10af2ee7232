import {
  all,
  each,
  edit,
  equal,
  type Finding,
  type HttpRequest,
  type Observed,
  rule,
  type Scenario,
} from "../../kit/index.ts";
import { httpStatusIs, isRefusedWith4xx } from "../checks.ts";
import { get } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { eachGot, replyHas } from "../server/replies.ts";
import { Apps, extensionScenario, nameOf } from "./apps.ts";
import {
  bridgePath,
  type Cookies,
  endSession,
  FROM_APP,
  FROM_CANVAS,
  KEY_HEADERS,
  openSession,
  sessionRequest,
  startBackends,
} from "./browser.ts";
import { ALLOWED_ORIGINS, APP_HOST, APP_ORIGIN } from "./variables.ts";

const COOKIE = "oh_app_backend_session";
const ORIGINS = [...ALLOWED_ORIGINS, "http://127.0.0.1:3000"];
const FOREIGN = { ...FROM_CANVAS, Origin: "https://other.example" };

const REFUSED_SESSIONS: Readonly<Record<string, { headers: Record<string, string>; status: number }>> = {
  "no key": { headers: { Host: APP_HOST, Origin: FROM_CANVAS.Origin }, status: 401 },
  "foreign origin": { headers: FOREIGN, status: 403 },
  "longer origin": { headers: { ...FROM_CANVAS, Origin: "https://team-7.preview.example.org" }, status: 403 },
  "origin on another port": { headers: { ...FROM_CANVAS, Origin: "https://canvas.example:8443" }, status: 403 },
  "opaque origin": { headers: { ...FROM_CANVAS, Origin: "null" }, status: 403 },
  "the app's origin": { headers: { ...FROM_CANVAS, Origin: APP_ORIGIN }, status: 409 },
  "other host": { headers: { ...FROM_CANVAS, Host: "localhost:4101" }, status: 421 },
  "forwarded host": { headers: { ...FROM_CANVAS, Host: "other.example", "X-Forwarded-Host": APP_HOST }, status: 421 },
};

/** Each would be served but for this change. */
const REFUSED_VISITS: Readonly<Record<string, { change: Partial<HttpRequest>; status: number }>> = {
  "no cookie": { change: { cookies: {} }, status: 401 },
  "made-up cookie": { change: { cookies: { [COOKIE]: "made-up" } }, status: 401 },
  "only the key": { change: { cookies: {}, headers: { ...FROM_APP, ...KEY_HEADERS } }, status: 401 },
  "visit on other host": { change: { headers: { ...FROM_APP, Host: "localhost:4101" } }, status: 421 },
  "write with no origin": { change: { method: "POST", headers: { Host: APP_HOST } }, status: 403 },
  "write from the canvas": { change: { method: "DELETE", headers: FROM_CANVAS }, status: 403 },
};

function cookieIs(record: Observed, label: string, seconds: number): Finding {
  const { value, at } = record.header(label, "set-cookie");
  const [pair = "", ...attributes] = (value ?? "").toLowerCase().split("; ");
  const path = `path=/app-backends/${nameOf(record, "main")}`;
  const expected = [COOKIE, "httponly", `max-age=${seconds}`, "partitioned", path, "samesite=none", "secure"];
  return equal(`after "${label}" the cookie`, { value: [pair.split("=")[0], ...attributes.sort()], at }, expected);
}

function isServed(record: Observed, label: string, role = "main"): Finding {
  return replyHas(record, label, { app: nameOf(record, role) });
}

export const appSessions: Scenario = extensionScenario({
  id: "PLUGIN-BRIDGE-001",
  title: "Only a browser with a live session for that extension reaches its backend",
  scope: "Two running backends. A session's expiry after five minutes is not waited for.",

  async drive(stage) {
    const apps = new Apps(stage);
    await startBackends(apps, "main", "other");
    const visit = (
      label: string,
      cookies: Cookies,
      role = "main",
      change: Partial<HttpRequest> = {},
    ): Promise<unknown> =>
      stage.request(label, {
        method: "GET",
        path: bridgePath(apps, role, "/page"),
        headers: FROM_APP,
        cookies,
        ...change,
      });

    await stage.request("server info", get("/server_info"));
    const first = await openSession(stage, apps, "session", "main");
    const second = await openSession(stage, apps, "second session", "main");
    const other = await openSession(stage, apps, "other session", "other");
    for (const Origin of ORIGINS) await stage.request(Origin, sessionRequest(apps, "main", { ...FROM_CANVAS, Origin }));
    for (const [label, { headers }] of Object.entries(REFUSED_SESSIONS))
      await stage.request(label, sessionRequest(apps, "main", headers));
    await stage.request(
      "impossible port",
      sessionRequest(apps, "main", { ...FROM_CANVAS, Origin: "http://localhost:99999" }),
    );

    for (const [label, { change }] of Object.entries(REFUSED_VISITS)) await visit(label, first, "main", change);
    await visit("other app's cookie", other);
    await stage.request("cookie on the API", { method: "GET", path: apps.path("main"), cookies: first });
    await endSession(stage, apps, "end from foreign origin", first, FOREIGN);
    await visit("visit", first);

    await endSession(stage, apps, "end", first);
    await endSession(stage, apps, "end with no cookie", {});
    await visit("after the end", first);
    await visit("second visit", second);

    await apps.act("stop", "main", "stop");
    await visit("while stopped: visit", second);
    await openSession(stage, apps, "while stopped: session", "main");
    await apps.act("restart", "main", "start");
    await visit("after the restart", second);
    await visit("other app", other, "other");
    await apps.uninstall("main", "other");
  },

  rules: [
    noServerError("while stopped", "impossible port"),
    rule({
      name: "announces-bridge",
      promise: "A server with a public address for backends names that address, and the bridge, in its details",
      symptom: "The server's details did not name the bridge to extension backends or its public address",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("server info", "app_backend_ingress_url", null),
        edit.replace("server info", "canvas_app_backend_bridge_v1", "x"),
      ],
      check(record) {
        const { body, seq } = record.reply("server info");
        const isNamed = body.text.includes('"canvas_app_backend_bridge_v1"');
        return all(
          replyHas(record, "server info", { app_backend_ingress_url: `${APP_ORIGIN}/` }),
          equal("that the bridge is a capability", { value: isNamed, at: seq }, true),
        );
      },
    }),
    rule({
      name: "opens-session",
      promise:
        "A page of an allowed origin gets the app's address, and a cookie for that app alone that lasts five minutes and that no script can read",
      symptom: "A session for an extension's backend lacked the app's address, or had a missing or unsafe cookie",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.field("session", "ingress_url", APP_ORIGIN),
        edit.header("https://canvas.example", "set-cookie", `${COOKIE}=x; Path=/`),
        edit.status("https://canvas.example", 403),
      ],
      check(record) {
        const expected = {
          ingress_url: `${APP_ORIGIN}/app-backends/${nameOf(record, "main")}/`,
          iframe_sandbox: "allow-forms allow-modals allow-popups allow-same-origin allow-scripts",
        };
        return each(["session", ...ORIGINS], (label) =>
          all(replyHas(record, label, expected), () => cookieIs(record, label, 300)),
        );
      },
    }),
    rule({
      name: "refuses-session",
      promise:
        "A session for a backend needs the session key, the backends' host, and an allowed origin that is not the app's own",
      symptom: "A session for an extension's backend was not refused despite a wrong key, host or origin",
      severity: "critical",
      basis: "docs",
      wrongCases: [
        edit.status("no key", 200),
        edit.status("forwarded host", 200),
        edit.header("foreign origin", "set-cookie", `${COOKIE}=x`),
      ],
      check: (record) =>
        all(
          each(Object.entries(REFUSED_SESSIONS), ([label, { status }]) =>
            all(
              httpStatusIs(record, label, status),
              equal(`after "${label}" the cookie`, record.header(label, "set-cookie"), null),
            ),
          ),
          () => isServed(record, "visit"),
        ),
    }),
    rule({
      name: "refuses-impossible-port",
      promise: "A request for a backend's session from an origin with an impossible port gets 4xx",
      symptom: "A request for an extension backend's session from an origin with an impossible port did not get 4xx",
      severity: "low",
      status: "proposed",
      goodCase: edit.status("impossible port", 403),
      wrongCases: [edit.status("impossible port", 200)],
      check: (record) => all(isRefusedWith4xx(record, "impossible port"), () => isServed(record, "visit")),
    }),
    rule({
      name: "guards-backend",
      promise:
        "A request reaches a backend only on the backends' host with that app's cookie, and a write only from the app's own origin",
      symptom: "A request to an extension's backend was not refused despite a wrong cookie, host or origin",
      severity: "critical",
      wrongCases: [
        edit.status("other app's cookie", 200),
        edit.status("write with no origin", 200),
        edit.field("visit", "earlier", ["/page"]),
      ],
      check: (record) =>
        all(
          each(Object.entries(REFUSED_VISITS), ([label, { status }]) => httpStatusIs(record, label, status)),
          () => eachGot(record, 401, ["other app's cookie", "cookie on the API"]),
          () => replyHas(record, "visit", { app: nameOf(record, "main"), earlier: [] }),
        ),
    }),
    rule({
      name: "ends-session",
      promise:
        "Ending a backend's session clears its cookie and makes that cookie worthless, and leaves the other sessions",
      symptom: "An ended session's cookie for an extension's backend was not revoked, or other sessions ended too",
      severity: "critical",
      basis: "docs",
      judges: ["DELETE /app-backends/{extension_name}/session"],
      wrongCases: [
        edit.status("after the end", 200),
        edit.status("second visit", 401),
        edit.header("end", "set-cookie", null),
      ],
      check: (record) =>
        all(
          httpStatusIs(record, "end from foreign origin", 403),
          () => eachGot(record, 204, ["end", "end with no cookie"]),
          () => cookieIs(record, "end", 0),
          () => httpStatusIs(record, "after the end", 401),
          () => isServed(record, "second visit"),
        ),
    }),
    rule({
      name: "stop-ends-sessions",
      promise: "A stopped backend gets 503 and loses its sessions for good, and other backends keep theirs",
      symptom:
        "A stopped extension backend kept its sessions or did not give 503, or another backend lost its sessions",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.status("after the restart", 200),
        edit.status("while stopped: session", 200),
        edit.status("other app", 401),
      ],
      check: (record) =>
        all(
          eachGot(record, 503, ["while stopped: visit", "while stopped: session"]),
          () => httpStatusIs(record, "after the restart", 401),
          () => isServed(record, "other app", "other"),
        ),
    }),
  ],
});
