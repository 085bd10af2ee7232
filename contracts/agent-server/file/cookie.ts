import {
  all,
  cookiesOf,
  each,
  edit,
  equal,
  type Finding,
  type Observed,
  proof,
  rule,
  type Scenario,
} from "../../kit/index.ts";
import { httpStatusIs, wasServed } from "../checks.ts";
import { Chat, query } from "../client.ts";
import { noLeak } from "../common/rules.ts";
import { SESSION_HEADER } from "../launch.ts";
import { realScenario } from "../real-scenario.ts";
import { runLines } from "./shell.ts";
import { same } from "./table.ts";

const PATH = "/api/auth/workspace-session";
const NAME = "oh_workspace_session_key";
const ATTRIBUTES = ["httponly", "path=/api/conversations", "samesite=none"];
const SECURE_ATTRIBUTES = [...ATTRIBUTES, "partitioned", "secure"];

/** These names stand only in headers. No request goes to them. */
const REMOTE = { Host: "agent.invalid" };
type Origins = Readonly<Record<string, Readonly<Record<string, string>>>>;
const SECURE: Origins = {
  localhost: { Host: "localhost:8000" },
  loopback: { Host: "127.0.0.1:8000" },
  "proxy with TLS": { ...REMOTE, "X-Forwarded-Proto": "HTTPS, http" },
  "proxy on localhost": { ...REMOTE, "X-Forwarded-Host": "LocalHost:3000, agent.invalid" },
  "proxy on IPv6": { ...REMOTE, "X-Forwarded-Host": "[::1]:3000" },
};
const IPV6: Origins = { IPv6: { Host: "[::1]:8000" } };
const INSECURE: Origins = {
  remote: REMOTE,
  "remote proxy": { Host: "localhost", "X-Forwarded-Host": "agent.invalid:3000" },
};

/** The parts of the cookie that a reply sets, in lower case: first its name and value, and then its attributes. */
function partsOf(record: Observed, label: string): string[] {
  return (record.header(label, "set-cookie").value ?? "").toLowerCase().split(/;\s*/);
}

function lifetimeOf(record: Observed, label: string): number {
  return Number(
    partsOf(record, label)
      .find((part) => part.startsWith("max-age="))
      ?.slice("max-age=".length),
  );
}

function setsCookie(record: Observed, label: string, attributes: readonly string[]): Finding {
  const [pair = "", ...rest] = partsOf(record, label);
  const found = {
    name: pair.split("=")[0],
    attributes: rest.filter((part) => !/^(max-age|expires)=/.test(part)).sort(),
  };
  const { seq: at } = record.reply(label);
  const expected = { name: NAME, attributes: [...attributes].sort() };
  return all(httpStatusIs(record, label, 204), same(`the cookie of "${label}"`, { value: found, at }, expected));
}

function setsEach(record: Observed, origins: Origins, attributes: readonly string[]): Finding {
  return each(Object.keys(origins), (origin) => setsCookie(record, `open: ${origin}`, attributes));
}

export const workspaceCookie: Scenario = realScenario({
  id: "FILE-COOKIE-001",
  title: "A workspace session's cookie opens the workspace's files, and nothing else",
  scope: "The cookie's attributes for clients on several kinds of host. No browser takes part.",

  async drive(stage) {
    const chat = await Chat.start(stage);
    await runLines(stage, "set-up", chat.workspace, ["printf shown > index.html"]);
    for (const [origin, more] of Object.entries({ ...SECURE, ...IPV6, ...INSECURE })) {
      await stage.request(`open: ${origin}`, { method: "POST", path: PATH, headers: { ...SESSION_HEADER, ...more } });
    }
    const headers = { ...SESSION_HEADER, ...SECURE.localhost };
    const cookies = cookiesOf(await stage.request("open", { method: "POST", path: PATH, headers }));
    const page = { method: "GET", path: `${chat.path}/workspace/index.html` };
    await stage.request("page", { ...page, cookies });
    await stage.request("root", { ...page, path: `${chat.path}/workspace`, cookies });
    await stage.request("refused: wrong cookie", { ...page, cookies: { [NAME]: "wrong" } });
    await stage.request("refused: conversation", { method: "GET", path: chat.path, cookies });
    const download = `${chat.path}/file/download${query({ path: `${chat.workspace}/index.html` })}`;
    await stage.request("refused: download", { method: "GET", path: download, cookies });
    await stage.request("refused: new session", { method: "POST", path: PATH, cookies });
    const cleared = cookiesOf(await stage.request("close", { method: "DELETE", path: PATH, headers }));
    await stage.request("after close", { ...page, cookies: cleared });
  },

  rules: [
    // The cookie's value is the session key, which the client has just sent.
    noLeak("open"),
    rule({
      name: "opens-only-workspace",
      promise:
        "A workspace session's cookie gets the workspace's files, and any other route or a wrong cookie gets 401",
      symptom: "The workspace cookie opened another route, a wrong cookie was accepted, or the right one was refused",
      severity: "critical",
      basis: "docs",
      judges: [`POST ${PATH}`],
      wrongCases: [edit.status("refused: download", 200), edit.status("page", 401)],
      check: (record) =>
        all(
          each(["page", "root"], (label) => httpStatusIs(record, label, 200)),
          each(["wrong cookie", "conversation", "download", "new session"], (name) =>
            httpStatusIs(record, `refused: ${name}`, 401),
          ),
          proof("the page", wasServed(record, "page", "shown")),
        ),
    }),
    rule({
      name: "attributes",
      promise:
        "The workspace cookie lasts, is hidden from scripts, and is Secure and Partitioned only on TLS or loopback",
      symptom: "The workspace cookie had the wrong lifetime, or the wrong HttpOnly, Secure or Partitioned attribute",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.header("open: localhost", "set-cookie", `${NAME}=key; Max-Age=60; Path=/; SameSite=none`)],
      check: (record) =>
        all(
          setsEach(record, SECURE, SECURE_ATTRIBUTES),
          setsEach(record, INSECURE, ATTRIBUTES),
          equal(
            "whether the cookie lasts:",
            { value: lifetimeOf(record, "open") > 0, at: record.reply("open").seq },
            true,
          ),
        ),
    }),
    rule({
      name: "secure-on-ipv6",
      promise: "The workspace cookie is Secure and Partitioned for a client on the IPv6 loopback address",
      symptom: "The workspace cookie was not Secure and Partitioned for a client on the IPv6 loopback address",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.header("open: IPv6", "set-cookie", `${NAME}=key; ${ATTRIBUTES.join("; ")}`)],
      check: (record) => setsEach(record, IPV6, SECURE_ATTRIBUTES),
    }),
    rule({
      name: "closes",
      promise: "Closing a workspace session replaces its cookie with one that has expired and opens nothing",
      symptom: "Closing a workspace session did not replace its cookie with an expired one that opens nothing",
      severity: "high",
      basis: "docs",
      judges: [`DELETE ${PATH}`],
      wrongCases: [edit.status("after close", 200), edit.status("close", 404)],
      check: (record) =>
        all(
          setsCookie(record, "close", SECURE_ATTRIBUTES),
          equal("the lifetime", { value: lifetimeOf(record, "close"), at: record.reply("close").seq }, 0),
          httpStatusIs(record, "after close", 401),
        ),
    }),
  ],
});
