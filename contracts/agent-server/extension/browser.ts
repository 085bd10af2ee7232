/** The requests of a browser to the bridge, which leads to an extension's backend. */
import { cookiesOf, type HttpRequest, type Stage, shape } from "../../kit/index.ts";
import { SESSION_HEADER } from "../launch.ts";
import type { Apps } from "./apps.ts";
import { APP_HOST, APP_ORIGIN } from "./variables.ts";

export type Cookies = Record<string, string>;
type Headers = Record<string, string>;

/** From the page that embeds an app. */
export const FROM_CANVAS = { ...SESSION_HEADER, Host: APP_HOST, Origin: "http://localhost:3000" };
/** From the app's own page. */
export const FROM_APP = { Host: APP_HOST, Origin: APP_ORIGIN };
/** Each way in which a client may send the session key along. */
export const KEY_HEADERS = { ...SESSION_HEADER, Authorization: "Bearer {{session-key}}" };
export const KEY_QUERY = "session_api_key={{session-key}}&Authorization={{session-key}}";
export const NO_CREDENTIALS = { "x-session-api-key": null, authorization: null, cookie: null };

export const Echo = shape("echo of a backend", { path: "string", earlier: ["string"] });

export function bridgePath(apps: Apps, role: string, rest = ""): string {
  return `/app-backends/${apps.name(role)}${rest}`;
}

export function sessionRequest(apps: Apps, role: string, headers: Headers = FROM_CANVAS): HttpRequest {
  return { method: "POST", path: bridgePath(apps, role, "/session"), headers };
}

export async function openSession(stage: Stage, apps: Apps, label: string, role: string): Promise<Cookies> {
  return cookiesOf(await stage.request(label, sessionRequest(apps, role)));
}

export async function endSession(
  stage: Stage,
  apps: Apps,
  label: string,
  cookies: Cookies,
  headers: Headers = FROM_CANVAS,
): Promise<void> {
  await stage.request(label, { ...sessionRequest(apps, "main", headers), method: "DELETE", cookies });
}

/** Lays out, installs and starts a backend for each role. */
export async function startBackends(apps: Apps, ...roles: string[]): Promise<void> {
  await apps.layOut(Object.fromEntries(roles.map((role) => [role, apps.backendPackage(role)])));
  for (const role of roles) await apps.setUp(role);
  await Promise.all(roles.map((role) => apps.act(`start ${role}`, role, "start")));
}
