/** How a command reads the attempt log of a controller, on this machine or on another. */
import { join } from "node:path";
import { sha256 } from "../../evidence-schema/digest.ts";
import { LogReader } from "../../platform/log/reader.ts";
import type { LogView } from "../../platform/log/view.ts";
import { cache } from "../../platform/places.ts";
import type { Records } from "../../service/api/formats.ts";
import { LocalRecords } from "./local-records.ts";

/** This machine's own index of that controller's log. */
export function cachedIndexOf({ address }: Records): string {
  return join(cache(), "log-indexes", sha256(address).slice(0, 16));
}

export function readLog(records: Records): Promise<LogView> {
  return records instanceof LocalRecords ? records.log.read() : new LogReader(records, cachedIndexOf(records)).read();
}
