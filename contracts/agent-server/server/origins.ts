import {
  all,
  each,
  edit,
  type Finding,
  type HttpRequest,
  type Observed,
  rule,
  type Scenario,
} from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { get, NO_SUCH_ID } from "../client.ts";
import { noServerError } from "../common/rules.ts";
import { ALLOWED_ORIGINS } from "../extension/variables.ts";
import { SESSION_HEADER } from "../launch.ts";
import { routeScenario } from "../real-scenario.ts";
import { Count } from "../schemas.ts";
import { headersAre } from "./replies.ts";

const API = "/api/conversations/count";
const ALLOW = "access-control-allow-origin";
const ALLOWED = ["http://localhost:3000", "https://127.0.0.1", ...ALLOWED_ORIGINS];
const STRANGER = "https://other.example";
const FOREIGN = [
  STRANGER,
  "http://localhost.other.example",
  "http://canvas.example",
  "https://team-7.preview.example.org",
  "null",
];
const CONVERSATION = `/api/conversations/${NO_SUCH_ID}`;
const COOKIE_ROUTES = [
  "/api/auth/workspace-session",
  `${CONVERSATION}/workspace`,
  `${CONVERSATION}/workspace/a/page.html`,
];
const NEARBY_ROUTES = [
  "/api/auth/workspace-sessions",
  `${CONVERSATION}/workspaces`,
  `${CONVERSATION}/events/workspace`,
];

function preflight(path: string, origin: string): HttpRequest {
  const asked = { "Access-Control-Request-Method": "DELETE", "Access-Control-Request-Headers": "x-session-api-key" };
  return { method: "OPTIONS", path, headers: { Origin: origin, ...asked } };
}

function admits(record: Observed, label: string, origin: string): Finding {
  return headersAre(record, label, { [ALLOW]: origin, "access-control-allow-credentials": "true" });
}

function passesPreflight(record: Observed, label: string, origin: string): Finding {
  return all(
    httpStatusIs(record, label, 200),
    admits(record, label, origin),
    headersAre(record, label, { "access-control-allow-headers": "x-session-api-key" }),
  );
}

function failsPreflight(record: Observed, label: string): Finding {
  return all(httpStatusIs(record, label, 400), headersAre(record, label, { [ALLOW]: null }));
}

export const origins: Scenario = routeScenario({
  id: "SERVER-CORS-001",
  title: "Only local pages, and those that the operator names, may read the API from a browser",
  scope: "Preflights and reads from ten origins, on a server with a list, a pattern and a Docker host.",
  profile: "own-settings",

  async drive(stage) {
    await stage.json("no origin", get(API), 200, Count);
    for (const origin of [...ALLOWED, ...FOREIGN]) {
      await stage.request(`preflight from ${origin}`, preflight(API, origin));
      await stage.request(`read from ${origin}`, { ...get(API), headers: { ...SESSION_HEADER, Origin: origin } });
    }
    await stage.request("no key", { ...get(API), headers: { Origin: "http://localhost:3000" } });
    for (const path of [...COOKIE_ROUTES, ...NEARBY_ROUTES]) await stage.request(path, preflight(path, STRANGER));
    await stage.request("opaque page", preflight("/api/auth/workspace-session", "null"));
    await stage.request("malformed origin", { method: "GET", path: "/alive", headers: { Origin: "http://[" } });
  },

  rules: [
    noServerError("malformed origin"),
    rule({
      name: "admits-allowed",
      promise:
        "A page on localhost, or on an origin that the operator allows, may send the session key and read the API's replies and refusals",
      symptom: "A web page on an allowed origin was not permitted to send the session key or to read a reply",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.header("read from https://canvas.example", ALLOW, "*"), edit.header("no key", ALLOW, null)],
      check: (record) =>
        all(
          each(ALLOWED, (origin) =>
            all(passesPreflight(record, `preflight from ${origin}`, origin), () =>
              admits(record, `read from ${origin}`, origin),
            ),
          ),
          () => httpStatusIs(record, "no key", 401),
          () => admits(record, "no key", "http://localhost:3000"),
        ),
    }),
    rule({
      name: "bars-others",
      promise:
        "A page on any other origin fails its preflight and may not read the API's replies, however like an allowed origin it looks",
      symptom: "A web page on a foreign origin passed its preflight, or was permitted to read the API's replies",
      severity: "critical",
      basis: "docs",
      wrongCases: [edit.header("read from http://localhost.other.example", ALLOW, "http://localhost.other.example")],
      check: (record) =>
        all(
          each(FOREIGN, (origin) =>
            all(failsPreflight(record, `preflight from ${origin}`), () =>
              headersAre(record, `read from ${origin}`, { [ALLOW]: null }),
            ),
          ),
          () => admits(record, "read from http://localhost:3000", "http://localhost:3000"),
        ),
    }),
    rule({
      name: "workspace-open-to-all",
      promise:
        "The routes of the workspace's cookie, and no routes beside them, pass the preflight of any web origin but an opaque one",
      symptom: "The workspace cookie's routes refused a web origin, or an opaque origin or another route was let in",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("/api/auth/workspace-session", 400), edit.header("opaque page", ALLOW, "null")],
      check: (record) =>
        all(
          each(COOKIE_ROUTES, (path) => passesPreflight(record, path, STRANGER)),
          () => each([...NEARBY_ROUTES, "opaque page"], (label) => failsPreflight(record, label)),
        ),
    }),
    rule({
      name: "bears-malformed-origin",
      promise: "A malformed Origin header is treated as a foreign origin, and causes no server error",
      symptom: "A malformed Origin header caused a server error, or was not treated as a foreign origin",
      severity: "low",
      status: "proposed",
      goodCase: edit.status("malformed origin", 200),
      wrongCases: [edit.header("malformed origin", ALLOW, "http://[")],
      check: (record) =>
        all(
          httpStatusIs(record, "malformed origin", 200, 400),
          headersAre(record, "malformed origin", { [ALLOW]: null }),
          admits(record, "read from http://localhost:3000", "http://localhost:3000"),
        ),
    }),
  ],
});
