import { each, equal, type Finding, type Observed } from "../../kit/index.ts";
import { Anything } from "../schemas.ts";
import { member, parsed } from "../usage/record.ts";

/** The reply with this label has each of these values. A path is such as `workspace.working_dir`. */
export function shows(record: Observed, label: string, expected: Readonly<Record<string, unknown>>): Finding {
  const { value: body, at } = record.body(label, Anything);
  return each(Object.entries(expected), ([path, wanted]) => {
    const value = path.split(".").reduce(member, body);
    return equal(`in "${label}" ${path}`, { value, at }, wanted);
  });
}

/** A field of the request with this label. */
export function sent(record: Observed, label: string, path: string): unknown {
  return path.split(".").reduce(member, parsed(record.labelled("request", label)[0]?.body));
}
