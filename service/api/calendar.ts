/** The daily check's calendar. A day is known by its date, and lasts from 09:00 in Stockholm to the next 09:00. */
export const DAILY = { type: "cron", schedule: "0 9 * * *", timezone: "Europe/Stockholm" } as const;

const HOUR_MS = 3_600_000;
/** A run may begin this much too early, since the clock of OpenHands Cloud is not the controller's. */
const EARLY_MS = 300_000;

const hourOf = new Intl.DateTimeFormat("en-GB", { timeZone: DAILY.timezone, hour: "2-digit", hourCycle: "h23" });

/** The last 09:00 that is not after `time`. The search goes hour by hour, since a day may have 23 or 25 hours. */
export function dayStartAt(time: number): number {
  let start = time - (time % HOUR_MS);
  while (hourOf.format(start) !== "09") start -= HOUR_MS;
  return start;
}

export function previousDayStart(dayStart: number): number {
  return dayStartAt(dayStart - 1);
}

export function nameOfDay(dayStart: number): string {
  return new Date(dayStart).toISOString().slice(0, 10);
}

/** The day for which a run that began at `time` counts. */
export function dayOf(time: number): string {
  return nameOfDay(dayStartAt(time + EARLY_MS));
}
