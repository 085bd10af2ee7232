/** The overview in Prometheus's text format. */
import { CHANGE_STATES, type Overview } from "./api/overview.ts";

/** `labels` is such as `{state="pass"}`. Its values come from closed lists, so none needs an escape. */
type Sample = readonly [labels: string, value: number];

function gauge(name: string, help: string, samples: readonly Sample[]): string[] {
  const lines = samples.map(([labels, value]) => `assay_${name}${labels} ${value}`);
  return [`# HELP assay_${name} ${help}`, `# TYPE assay_${name} gauge`, ...lines];
}

function single(value: number | undefined): Sample[] {
  return value === undefined ? [] : [["", value]];
}

function time(iso: string | undefined): Sample[] {
  return single(iso === undefined ? undefined : Date.parse(iso) / 1000);
}

function tally(label: string, all: readonly string[], values: readonly string[]): Sample[] {
  return all.map((value) => [`{${label}="${value}"}`, values.filter((each) => each === value).length]);
}

export function metricsOf({ troubles, approval, days, changes, jobs, service, disk, gaps }: Overview): string {
  const statesOf = (inMergeQueue: boolean): Sample[] => {
    const states = changes.filter((change) => change.inMergeQueue === inMergeQueue).map(({ state }) => state);
    return tally("state", CHANGE_STATES, states);
  };
  const today = days.slice(-1).map(({ result }) => result);
  const jobStates = jobs.map(({ state }) => state);
  const lines = [
    ...gauge("troubles", "How many things need attention.", single(troubles.length)),
    ...gauge(
      "day",
      "1 for the result of the present day.",
      tally("result", ["pass", "fail", "blocked", "running", "due", "missed"], today),
    ),
    ...gauge("pull_requests", "The open pull requests.", statesOf(false)),
    ...gauge("merge_queue_entries", "The entries of the merge queue.", statesOf(true)),
    ...gauge(
      "jobs",
      "The jobs that have not ended.",
      tally("state", ["queued", "waiting", "claimed", "running"], jobStates),
    ),
    ...gauge("workers", "How many jobs can run at once.", single(service?.workers)),
    ...gauge("approval_expiry_timestamp_seconds", "When the approval expires.", time(approval?.notAfter)),
    ...gauge("publisher_contact_timestamp_seconds", "When the publisher last called.", time(service?.publisher?.at)),
    ...gauge("disk_free_bytes", "The free space for the state folder and the cache.", single(disk.free)),
    ...gauge("log_gaps", "The losses in the attempt log that the owner has accepted.", single(gaps.length)),
  ];
  return `${lines.join("\n")}\n`;
}
