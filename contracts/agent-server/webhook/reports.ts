/** Reads the reports that the telemetry exporter has sent. */
import { type Observed, type Seen, schema } from "../../kit/index.ts";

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
