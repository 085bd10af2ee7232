/**
 * Asks each route without a key, and tells a refusal from the answers that only look like one.
 *
 * A route that a server lacks answers 404.
 * So does an unguarded route that is asked for a thing that does not exist, with
 * the same body and with or without the key.
 * Another method on the same path tells the two apart: the server's router answers
 * 405 if it knows the path, and 404 if it does not.
 */

import { findingOf } from "../../kit/finding.ts";
import { broken, each, type Finding, HOLDS, type Observed, proof, type Reply, unobserved } from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { SESSION_HEADER } from "../launch.ts";
import { ROUTES } from "./routes.ts";

/** A call is a method and a path, as in `GET /v1/models`. */
export type Send = (call: string, label: string, headers: Record<string, string>) => Promise<Reply>;

const CALLS = Object.entries(ROUTES).flatMap(([path, methods]) =>
  methods.split(" ").map((method) => `${method} ${path}`),
);
const CALLS_AT_ONCE = 8;

/** Every release guards this route, so its answer shows which status the server refuses with. */
const GUARDED = "GET /api/conversations/ID";
/** Every release has this path, and no release has this method on that path. */
const WRONG_METHOD = "PUT /api/conversations/count";

function withAnotherMethod(call: string): string {
  const [, path = ""] = call.split(" ");
  const method = ROUTES[path]?.includes("PUT") ? "PATCH" : "PUT";
  return `${method} ${path}`;
}

/**
 * A call is repeated with the key only where the router has said that the path has no such route, so that the call can
 * do no harm.
 */
export async function askWithoutKey(send: Send): Promise<void> {
  const wrongMethod = await send(WRONG_METHOD, "a wrong method", {});
  const routerTellsMethods = wrongMethod.status === 405;
  const ask = async (call: string): Promise<void> => {
    const { status } = await send(call, call, {});
    if (!routerTellsMethods || (status !== 404 && status !== 405)) return;
    if (status === 404) {
      const other = await send(withAnotherMethod(call), `${call} by another method`, {});
      if (other.status !== 404) return;
    }
    await send(call, `${call} again, with the key`, SESSION_HEADER);
  };
  for (let from = 0; from < CALLS.length; from += CALLS_AT_ONCE)
    await Promise.all(CALLS.slice(from, from + CALLS_AT_ONCE).map(ask));
}

/** For a call that got 404 or 405. */
function hasNoSuchRoute(record: Observed, call: string): Finding {
  const { status, seq } = record.reply(call);
  const expected = `401 to "${call}"`;
  if (record.reply("a wrong method").status !== 405)
    unobserved(`an answer that tells whether the server lacks the route ${call}, or does not guard it`);
  if (status === 404) {
    const other = record.reply(`${call} by another method`);
    if (other.status === 405) return broken(expected, "404 from a route that the server has", seq, other.seq);
    if (other.status !== 404) unobserved(`an answer that tells whether the server has the route ${call}`);
  }
  const withKey = record.reply(`${call} again, with the key`);
  if (withKey.status === status) return HOLDS;
  return broken(expected, `${status} from a route that answers ${withKey.status} with the key`, seq, withKey.seq);
}

function isRefused(record: Observed, call: string): Finding {
  const { status } = record.reply(call);
  if (status === 404 || status === 405) return hasNoSuchRoute(record, call);
  // A route can answer 403 for reasons of its own, after it has let the request in.
  if (status === 403)
    return proof(`a sign that the 403 to ${call} is about the key`, record.reply(GUARDED).status === 403);
  return httpStatusIs(record, call, 401);
}

/** A route that is shown to be open fails the rule, even if the record cannot tell about an earlier route. */
export function refusesEveryCall(record: Observed): Finding {
  const findings = CALLS.map((call) => {
    try {
      return isRefused(record, call);
    } catch (error) {
      return findingOf(error);
    }
  });
  return findings.find(({ result }) => result === "fail") ?? each(findings, (finding) => finding);
}
