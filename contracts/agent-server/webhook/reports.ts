/** Reads the reports that the telemetry exporter has sent. */
import {
  all,
  broken,
  difference,
  each,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  type Seen,
  schema,
  shape,
  unobserved,
} from "../../kit/index.ts";
import { endOf } from "../checks.ts";

/** The start of the id under which a conversation with no user is reported. */
export const ANONYMOUS = "anon:";
/** Their values are digests, or depend on time. */
const VARYING = ["conversation_ref", "$insert_id", "error_fingerprint", "duration_bucket"];

export const ServerInfo = shape("server's description", {
  version: "string",
  sdk_version: "string",
  tools_version: "string",
  build_git_sha: "string",
  build_git_ref: "string",
  python_version: "string",
});

export interface Report {
  readonly event: string;
  readonly distinct_id: string;
  readonly properties: Readonly<Record<string, unknown>>;
}

const Reports = schema<{ events: Report[] }>("batch of telemetry", {
  type: "object",
  required: ["schema_version", "events"],
  additionalProperties: false,
  properties: {
    schema_version: { const: 1 },
    events: {
      type: "array",
      items: {
        type: "object",
        required: ["event", "distinct_id", "occurred_at", "properties"],
        additionalProperties: false,
        properties: {
          event: { type: "string" },
          distinct_id: { type: "string" },
          occurred_at: { type: "string", format: "date-time" },
          properties: { type: "object" },
        },
      },
    },
  },
});

/** Every report, once for each attempt to send it. */
export function reports(record: Observed): Seen<Report>[] {
  return record
    .visits("telemetry")
    .flatMap(({ value, at }) =>
      record.parse(value.body, Reports, at).value.events.map((event) => ({ value: event, at })),
    );
}

/** The reports with this name, about the user whose id begins with `user`. */
export function reportsOf(record: Observed, name: string, user: string): Seen<Report>[] {
  return reports(record).filter(
    ({ value }) => value.event === `agent_server.${name}` && value.distinct_id.startsWith(user),
  );
}

function runtimeOf(record: Observed): object {
  const { version, sdk_version, tools_version, build_git_sha, build_git_ref, python_version } = record.body(
    "server",
    ServerInfo,
  ).value;
  return {
    schema_version: 1,
    source: "openhands-agent-server",
    server_version: version,
    sdk_version,
    tools_version,
    build_git_sha,
    build_git_ref,
    python_version: /^\d+\.\d+/.exec(python_version)?.[0],
    platform: "linux",
    deferred_init: false,
    deployment_kind: "remote",
  };
}

/** There is one report for each expected item, with exactly its properties, the server's, and those `unjudged`. */
export function reportsAre(
  record: Observed,
  found: Seen<Report>[],
  expected: object[],
  ...unjudged: string[]
): Finding {
  const count = equal("as the number of reports", { value: found.length, at: endOf(record) }, expected.length);
  return all(count, () =>
    each(found, ({ value, at }, index) => {
      const judged = Object.entries(value.properties).filter(([name]) => ![...VARYING, ...unjudged].includes(name));
      const differs = difference({ ...runtimeOf(record), ...expected[index] }, Object.fromEntries(judged));
      return differs ? broken(`in ${value.event} ${differs.path} ${differs.expected}`, differs.found, at) : HOLDS;
    }),
  );
}

export function propertyOf(found: Seen<Report>[], name: string): Seen<unknown> {
  const { value, at } = found[0] ?? unobserved(`a report with ${name}`);
  return { value: value.properties[name], at };
}
