/** The daily check's calendar. A day is known by its date, and lasts from 09:00 in Stockholm to the next 09:00. */
export const DAILY = { type: "cron", schedule: "0 9 * * *", timezone: "Europe/Stockholm" } as const;

const HOUR_MS = 3_600_000;
/** The scheduler's clock is not the controller's. */
const EARLY_MS = 300_000;

const hourOf = new Intl.DateTimeFormat("en-GB", { timeZone: DAILY.timezone, hour: "2-digit", hourCycle: "h23" });

/** The last 09:00 that is not after this time. It goes back hour by hour, so a day may have 23 or 25. */
export function slotAt(time: number): number {
  let slot = time - (time % HOUR_MS);
  while (hourOf.format(slot) !== "09") slot -= HOUR_MS;
  return slot;
}

export function nameOfDay(slot: number): string {
  return new Date(slot).toISOString().slice(0, 10);
}

/** The day for which a run that began at this time counts. */
export function dayOf(time: number): string {
  return nameOfDay(slotAt(time + EARLY_MS));
}
