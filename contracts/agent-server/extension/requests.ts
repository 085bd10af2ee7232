import { all, BYTES, each, edit, equal, type HttpRequest, headersOf, rule, type Scenario } from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { noServerError } from "../common/rules.ts";
import { eachGot, headersAre, replyHas } from "../server/replies.ts";
import { Apps, extensionScenario } from "./apps.ts";
import {
  bridgePath,
  Echo,
  FROM_APP,
  KEY_HEADERS,
  KEY_QUERY,
  NO_CREDENTIALS,
  openSession,
  startBackends,
} from "./browser.ts";
import { APP_HOST } from "./variables.ts";

const WRITES = ["POST", "PUT", "PATCH", "DELETE"];
const TEXT = 'naïve "東京"';
const PICTURE = Uint8Array.from({ length: 256 }, (_, index) => index);
/** What the backend should see, by what follows the extension's name. */
const PATHS = {
  "": "/",
  "/": "/",
  "?path=other": "/?path=other",
  "/a/b.c/?x=1&x=2&empty=": "/a/b.c/?x=1&x=2&empty=",
  "/my%20notes/%E6%9D%B1": "/my%20notes/%E6%9D%B1",
};
const ESCAPED = ["/what%3F.txt", "/issue%231"];
const CLIMBING = ["/a/%2e%2e/b", "/a/%252e%252e/b", "/a/%2e/b", "/a%5Cb"];

export const bridgedRequests: Scenario = extensionScenario({
  id: "PLUGIN-BRIDGE-002",
  title: "The bridge carries requests to a backend and its replies back, without any credential",
  scope: "One backend that echoes what it gets, and one session.",

  async drive(stage) {
    const apps = new Apps(stage);
    await startBackends(apps, "main");
    const cookies = await openSession(stage, apps, "session", "main");
    const send = (label: string, rest: string, more: Partial<HttpRequest> = {}): Promise<unknown> =>
      stage.request(label, {
        method: "GET",
        path: bridgePath(apps, "main", rest),
        headers: { Host: APP_HOST },
        cookies,
        ...more,
      });

    for (const rest of CLIMBING) await send(rest, rest);
    await send("first served", "/page");
    for (const rest of [...Object.keys(PATHS), ...ESCAPED]) await send(`path ${rest}`, rest);
    for (const method of WRITES)
      await send(method, "/page", { method, headers: { ...FROM_APP, "X-Note": "kept" }, body: TEXT });
    for (const method of ["HEAD", "OPTIONS"]) await send(method, "/page", { method });
    await send("with keys", `/page?a=1&${KEY_QUERY}&b=2`, { headers: { ...FROM_APP, ...KEY_HEADERS } });
    await send("mirror", "/mirror", { method: "POST", headers: FROM_APP, body: PICTURE });
    await send("not found", "/status-404");
    await send("failing: error", "/status-500");
    await send("failing: redirect", "/status-302");
    await send("failing: drop", "/drop");
    await send("not modified", "/status-304", { headers: { Host: APP_HOST, "If-None-Match": '"1"' } });
    await send("afterwards", "/page");
    await apps.uninstall("main");
  },

  rules: [
    noServerError("failing", "not modified"),
    rule({
      name: "carries-request",
      promise: "A backend gets a bridged request's method, path, query, headers and body",
      symptom: "An extension's backend did not get a request's method, path, query, headers or body as sent",
      severity: "high",
      wrongCases: [
        edit.field("PUT", "body", ""),
        edit.field("path ?path=other", "path", "/other"),
        edit.remove("POST", "headers.x-note"),
      ],
      check: (record) =>
        all(
          each(Object.entries(PATHS), ([rest, path]) =>
            replyHas(record, `path ${rest}`, { method: "GET", path, body: "" }),
          ),
          () =>
            each(WRITES, (method) =>
              replyHas(record, method, { method, path: "/page", body: TEXT, headers: { "x-note": "kept" } }),
            ),
          () => replyHas(record, "OPTIONS", { method: "OPTIONS" }),
          () => httpStatusIs(record, "HEAD", 200),
        ),
    }),
    rule({
      name: "keeps-escapes",
      promise: "An escaped ? or # in a bridged path reaches the backend still escaped",
      symptom: "An escaped ? or # in a request's path did not reach the extension's backend still escaped",
      severity: "medium",
      status: "proposed",
      goodCase: ESCAPED.map((rest) => edit.field(`path ${rest}`, "path", rest)),
      wrongCases: [edit.field("path /issue%231", "path", "/issue")],
      check: (record) => each(ESCAPED, (path) => replyHas(record, `path ${path}`, { path })),
    }),
    rule({
      name: "carries-reply",
      promise: "A browser gets a backend's status, headers and bytes, but no cookie of the backend's",
      symptom: "A browser did not get an extension backend's reply unchanged, or got that backend's cookie",
      severity: "high",
      wrongCases: [
        edit.text("mirror", "other"),
        edit.header("mirror", "set-cookie", "planted=1"),
        edit.status("not found", 502),
      ],
      check(record) {
        const { value, at } = record.body("mirror", BYTES);
        return all(
          httpStatusIs(record, "mirror", 201),
          equal("the bytes", { value: [...value], at }, [...PICTURE]),
          headersAre(record, "mirror", { "content-type": "image/png", "x-app": "mirror", "set-cookie": null }),
          () => httpStatusIs(record, "not found", 404),
          () => httpStatusIs(record, "failing: error", 500),
        );
      },
    }),
    rule({
      name: "no-doubled-header",
      promise: "A bridged reply has one Date header, though the backend and the server each make one",
      symptom: "A reply from an extension's backend did not reach the browser with exactly one Date header",
      severity: "low",
      basis: "protocol",
      wrongCases: [edit.header("mirror", "date", null)],
      check(record) {
        const reply = record.reply("mirror");
        return equal("the number of Date headers", { value: headersOf(reply).all("date").length, at: reply.seq }, 1);
      },
    }),
    rule({
      name: "carries-not-modified",
      promise: "A browser gets a backend's 304, so that it can use the copy that it has",
      symptom: "A 304 from an extension's backend did not reach the browser",
      severity: "medium",
      basis: "protocol",
      status: "proposed",
      goodCase: edit.status("not modified", 304),
      wrongCases: [edit.status("not modified", 502)],
      check: (record) => httpStatusIs(record, "not modified", 304),
    }),
    rule({
      name: "strips-credentials",
      promise: "No session key or cookie of a bridged request reaches the backend, in a header or in the query",
      symptom: "A request's session key or cookie was passed on to an extension's backend",
      severity: "critical",
      wrongCases: [
        edit.field("with keys", "headers.cookie", "a=b"),
        edit.field("with keys", "path", "/page?a=1&session_api_key={{session-key}}&b=2"),
      ],
      check: (record) => replyHas(record, "with keys", { path: "/page?a=1&b=2", headers: NO_CREDENTIALS }),
    }),
    rule({
      name: "refuses-climbing-path",
      promise:
        "A bridged path with a dot segment or a backslash gets 400 and does not reach the backend, however it is escaped",
      symptom: "A path with a dot segment or a backslash reached an extension's backend, or did not get 400",
      severity: "critical",
      wrongCases: [edit.status("/a/%252e%252e/b", 200), edit.field("first served", "earlier", ["/b"])],
      check: (record) =>
        all(eachGot(record, 400, CLIMBING), () => {
          const { value, at } = record.body("first served", Echo);
          return equal("as the backend's earlier requests", { value: value.earlier, at }, []);
        }),
    }),
    rule({
      name: "bad-gateway",
      promise: "A backend's redirect or dropped connection gives 502, and the bridge serves the next request",
      symptom:
        "A redirect or a dropped connection of an extension's backend did not give 502, or broke the next request",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.status("failing: redirect", 302), edit.status("failing: drop", 500)],
      check: (record) =>
        all(eachGot(record, 502, ["failing: redirect", "failing: drop"]), () =>
          replyHas(record, "afterwards", { path: "/page" }),
        ),
    }),
  ],
});
