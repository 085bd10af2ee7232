/** A stand-in for GitHub and for a webhook. It holds each request against GitHub's OpenAPI description. */
import { createPublicKey, generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Ajv } from "ajv";
import { jwtVerify } from "jose";
import { folder, write } from "./cli.ts";

export const REPOSITORY = "example/server";
export const APP_ID = 4242;
const REPOSITORY_ID = 77;
const PERMISSIONS = { checks: "write", contents: "read", metadata: "read", pull_requests: "read", statuses: "write" };
export const READ_TOKEN = "github_pat_0123456789abcdefghij";

const ajv = new Ajv({ strict: false, validateFormats: false, coerceTypes: false });
const { routes } = JSON.parse(readFileSync(new URL("github-openapi.json", import.meta.url), "utf8"));
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function check(schema, value, what) {
  if (!ajv.validate(schema, value)) throw new Refusal(422, `${what}: ${ajv.errorsText()}`);
}

const patterns = new Map(
  routes.map(({ path }) => [path, new RegExp(`^${path.replaceAll(".", "\\.").replace(/\{(\w+)\}/g, "(?<$1>.+)")}$`)]),
);

function validate({ method, headers }, url, body) {
  if (headers.accept !== "application/vnd.github+json" || !headers["user-agent"] || !headers["x-github-api-version"])
    throw new Refusal(400, "a header is missing");
  for (const route of routes.filter((each) => each.method === method)) {
    const found = patterns
      .get(route.path)
      .exec(url.pathname.replace(`/repositories/${REPOSITORY_ID}`, `/repos/${REPOSITORY}`));
    if (!found) continue;
    const values = { ...found.groups, ...Object.fromEntries(url.searchParams) };
    for (const [name, value] of Object.entries(values)) {
      const { schema } = route.parameters.find((each) => each.name === name) ?? { schema: false };
      check(schema, schema.type === "integer" ? Number(value) : value, name);
    }
    if (route.body) check(route.body, body, "the body");
    const unknown = Object.keys(body ?? {}).find((name) => !route.body.properties[name]);
    if (unknown) throw new Refusal(422, `${unknown} is no field`);
    // The description cannot say this.
    if (Buffer.byteLength(body?.output?.summary ?? "") > 65_535) throw new Refusal(422, "the summary is too long");
    if (values.owner && `${values.owner}/${values.repo}` !== REPOSITORY) throw new Refusal(404, "Not Found");
    return { operation: route.operationId, values };
  }
  throw new Refusal(404, `there is no route ${method} ${url.pathname}`);
}

export function checkRuleset(rule) {
  check(routes.find(({ operationId }) => operationId === "repos/create-repo-ruleset").body, rule, "the ruleset");
}

/** GitHub's limits: 5,000 requests an hour for each caller, and for writes 80 a minute, 500 an hour and a second apart. */
function limiter() {
  const [requests, writes] = [{ app: [], token: [] }, []];
  const most = { requests: 0, writes: 0 };
  const within = (times, ms, since = Date.now() - ms) =>
    times.length - 1 - times.findLastIndex((time) => time <= since);
  const limitHitBy = (caller, isWrite) => {
    requests[caller].push(Date.now());
    if (isWrite) writes.push(Date.now());
    most.requests = Math.max(most.requests, within(requests[caller], 3_600_000));
    most.writes = Math.max(most.writes, within(writes, 3_600_000));
    if (within(requests[caller], 3_600_000) > 5000) return "5,000 requests an hour";
    if (!isWrite) return undefined;
    if (within(writes, 3_600_000) > 500) return "500 writes an hour";
    if (within(writes, 60_000) > 80) return "80 writes a minute";
    return within(writes, 990) > 1 ? "writes a second apart" : undefined;
  };
  return { most, limitHitBy };
}

/** `history` gives the branch's commits, oldest first. Each of `mishaps` is `{ operation, status, headers, after }`, and happens once. */
export async function startGitHub(history = () => [], forge = { pulls: [], refs: () => [], behind: () => 0 }) {
  const hub = { checks: [], notices: [], requests: [], refused: [], mishaps: [], tokens: new Set(), pageSize: 100 };
  // `rules` are those of the branch, and `tags` have the ref's object by name. With `isRenamed`, each old address redirects.
  Object.assign(hub, { rules: [], comments: [], tags: {}, granted: PERMISSIONS, isRenamed: false, hasLimits: false });
  const { most, limitHitBy } = limiter();
  hub.most = most;
  const paged = (all, page, url, wrap = (items) => items) => {
    url.searchParams.set("page", Number(page) + 1);
    const link = page * hub.pageSize < all.length ? { link: `<${url}>; rel="next"` } : {};
    return [200, wrap(all.slice((page - 1) * hub.pageSize, page * hub.pageSize)), link];
  };
  const shown = ({ number, state, head, base, login, association, draft = false, mergedAt = null, pushedAt = 0 }) => ({
    ...{ number, state, draft, merged_at: mergedAt, user: { login }, author_association: association },
    ...{ head: { sha: head }, base: { ref: base, sha: head }, updated_at: new Date(pushedAt).toISOString() },
  });
  const operations = {
    "pulls/list": ({ state, base, page = 1 }, _, url) =>
      paged(
        forge.pulls
          .filter((pull) => pull.state === state && pull.base === base)
          .map(shown)
          .reverse(),
        page,
        url,
      ),
    "pulls/get": ({ pull_number: number }) =>
      forge.pulls[number - 1] ? [200, shown(forge.pulls[number - 1])] : [404, {}],
    "git/list-matching-refs": ({ ref }) => [
      200,
      forge.refs(ref).map(([name, sha]) => ({ ref: name, object: { sha } })),
    ],
    "repos/get-branch-rules": () => [200, hub.rules],
    "repos/get-collaborator-permission-level": ({ username }) => {
      const pull = forge.pulls.find(({ login }) => login === decodeURIComponent(username));
      return pull
        ? [200, { permission: pull.permission ?? (pull.association === "MEMBER" ? "write" : "read") }]
        : [404, {}];
    },
    "issues/list-comments-for-repo": ({ since, page = 1 }, _, url) => {
      const all = hub.comments.map(({ pull, login, body, at }, id) => ({
        ...{ id, body, user: { login }, created_at: new Date(at).toISOString() },
        issue_url: `${hub.url}/repos/${REPOSITORY}/issues/${pull}`,
      }));
      return paged(
        all.filter(({ created_at }) => Date.parse(created_at) >= Date.parse(since)),
        page,
        url,
      );
    },
    "git/get-tag": ({ tag_sha }) => [
      200,
      { object: { type: "commit", sha: Object.values(hub.tags).find(({ sha }) => sha === tag_sha).commit } },
    ],
    "apps/create-from-manifest": ({ code }) =>
      code === "good" ? [201, { id: APP_ID, pem: readFileSync(hub.keyFile, "utf8") }] : [404, { message: "Not Found" }],
    "apps/get-repo-installation": () => [200, { id: 7, permissions: hub.granted }],
    "apps/create-installation-access-token": (_, body) => {
      if (hub.isRenamed && body.repositories) throw new Refusal(422, "no repository has that name");
      const token = `ghs_${APP_ID}_${randomUUID()}`;
      hub.tokens.add(token);
      hub.scope = body;
      return [201, { token, expires_at: new Date(Date.now() + 3_600_000).toISOString() }];
    },
    "checks/create": (_, body) => [
      201,
      hub.checks[hub.checks.push({ id: hub.checks.length + 1, app: APP_ID, ...body }) - 1],
    ],
    "checks/update": ({ check_run_id: id }, body) => {
      if (hub.checks[id - 1].app !== APP_ID) throw new Refusal(403, "it is another App's check");
      // GitHub does not say that this works.
      if (hub.checks[id - 1].conclusion && !body.conclusion) throw new Refusal(422, "the check is completed");
      return [200, Object.assign(hub.checks[id - 1], body)];
    },
    "checks/list-for-ref": ({ ref, check_name, app_id, filter, page = 1 }, _, url) => {
      const all = hub.checks.filter(
        (each) => each.head_sha === ref && each.name === check_name && (!app_id || each.app === Number(app_id)),
      );
      const listed = filter === "all" ? all : all.slice(-1);
      return paged(listed, page, url, (check_runs) => ({ total_count: listed.length, check_runs }));
    },
    "git/get-ref": ({ ref }) => {
      const object = ref === "heads/main" ? { sha: history().at(-1).sha } : hub.tags[ref.replace("tags/", "")];
      return object ? [200, { object }] : [404, {}];
    },
    "repos/compare-commits": (ends) => {
      const [base, head] = [ends.base, ends.head].map((sha) => history().findIndex((each) => each.sha === sha));
      const commits = history().slice(base + 1, head + 1);
      return [
        200,
        {
          behind_by: forge.behind(ends.base, ends.head),
          total_commits: commits.length,
          commits: commits.map(({ sha, message }) => ({ sha, commit: { message } })),
        },
      ];
    },
  };

  async function authenticate(operation, bearer) {
    if (operation === "apps/create-from-manifest") return true;
    if (bearer === READ_TOKEN) return /^(pulls|git|repos|issues)\//.test(operation);
    if (operation.startsWith("pulls/") && !hub.scope?.permissions.pull_requests) return false;
    if (!operation.startsWith("apps/")) return hub.tokens.has(bearer);
    const terms = { algorithms: ["RS256"], issuer: String(APP_ID), maxTokenAge: 600 };
    const { payload } = await jwtVerify(bearer, createPublicKey(privateKey), terms).catch(() => ({}));
    return payload && payload.exp <= Date.now() / 1000 + 600;
  }

  async function respond(request) {
    const [url, raw] = [new URL(request.url, hub.url), await text(request)];
    const body = raw ? JSON.parse(raw) : undefined;
    const { operation, values } = url.pathname === "/webhook" ? { operation: "webhook" } : validate(request, url, body);
    hub.requests.push(operation);
    const oldRoot = `/repos/${REPOSITORY}/`;
    if (hub.isRenamed && url.pathname.startsWith(oldRoot)) {
      const location = url.href.replace(oldRoot, `/repositories/${REPOSITORY_ID}/`);
      return [request.method === "GET" ? 301 : 307, { message: "Moved Permanently" }, { location }];
    }
    const caller = request.headers.authorization?.endsWith(READ_TOKEN) ? "token" : "app";
    const limit = values && hub.hasLimits && limitHitBy(caller, /^checks\/(create|update)/.test(operation));
    if (limit) throw new Refusal(403, `You have exceeded the rate limit of ${limit}`);
    await hub.beforeAnswer?.(operation, values);
    if (values && !(await authenticate(operation, request.headers.authorization?.slice(7))))
      return [401, { message: "Bad credentials" }];
    const perform = () => (values ? operations[operation](values, body, url) : [200, hub.notices.push(body)]);
    const index = hub.mishaps.findIndex((each) => each.operation === operation);
    if (index < 0) {
      const answer = perform();
      if (/^checks\/(create|update)/.test(operation)) hub.afterWrite?.(answer[1]);
      return answer;
    }
    const [{ status, headers, after, body: said = { message: "A mishap" } }] = hub.mishaps.splice(index, 1);
    if (after) perform();
    return [status, said, headers];
  }

  const server = createServer(async (request, response) => {
    const [status, body, headers] = await respond(request).catch((error) => {
      hub.refused.push(error.message);
      return [error.status ?? 500, { message: error.message }];
    });
    if (status) response.writeHead(status, headers).end(JSON.stringify(body));
    else response.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  hub.url = `http://127.0.0.1:${server.address().port}`;
  hub.app = { api: hub.url, id: APP_ID, key: privateKey };
  // As GitHub hands it out.
  hub.keyFile = write(join(folder(), "app.pem"), privateKey.export({ type: "pkcs1", format: "pem" }));
  hub.flags = ["--app-id", String(APP_ID), "--app-key", hub.keyFile, "--github-api", hub.url];
  hub.tokenFile = write(join(folder(), "github.token"), `${READ_TOKEN}\n`);
  hub.webhookFile = write(join(folder(), "webhook"), `${hub.url}/webhook\n`);
  hub.on = (sha, name = "assay") => hub.checks.filter((each) => each.head_sha === sha && each.name === name);
  hub.close = () => server.close().closeAllConnections();
  return hub;
}
