/** The daily check's calendar. A day is known by its date, and lasts from one daily run's time to the next. */
import * as z from "zod";

function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone: name }));
  } catch {
    return false;
  }
}

export const TimeOfDay = z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, "must be a time of day, such as 09:00");
export const TimeZone = z
  .string()
  .regex(/^[A-Za-z][\w/+-]*$/, { error: "must be a time zone, such as Europe/Stockholm", abort: true })
  .refine(isTimeZone, "must be a time zone, such as Europe/Stockholm");

export const Schedule = z.object({ time: TimeOfDay, zone: TimeZone });
export type Schedule = z.infer<typeof Schedule>;

export const USUAL_SCHEDULE: Schedule = { time: "09:00", zone: "Europe/Stockholm" };

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** A run may begin this much too early, since the clock of OpenHands Cloud is not the controller's. */
const EARLY_MS = 300_000;

export class Calendar {
  private readonly clock: Intl.DateTimeFormat;
  private readonly hour: number;
  private readonly minute: number;

  constructor(readonly schedule: Schedule = USUAL_SCHEDULE) {
    // The Swedish format is that of ISO 8601.
    this.clock = new Intl.DateTimeFormat("sv-SE", { timeZone: schedule.zone, dateStyle: "short", timeStyle: "medium" });
    const [hour, minute] = schedule.time.split(":");
    this.hour = Number(hour);
    this.minute = Number(minute);
  }

  get cron(): string {
    return `${this.minute} ${this.hour} * * *`;
  }

  /** The start of the last day that began by `time`. */
  dayStartAt(time: number): number {
    const today = this.localDateAt(time);
    const start = this.startOn(today);
    return start <= time ? start : this.startOn(today - DAY_MS);
  }

  previousDayStart(dayStart: number): number {
    return this.dayStartAt(dayStart - 1);
  }

  nameOfDay(dayStart: number): string {
    return new Date(this.localDateAt(dayStart)).toISOString().slice(0, 10);
  }

  /** The day for which a run that began at `time` counts. */
  dayOf(time: number): string {
    return this.nameOfDay(this.dayStartAt(time + EARLY_MS));
  }

  /** How far the zone's clocks are ahead of UTC. */
  private offsetAt(time: number): number {
    return Date.parse(`${this.clock.format(time).replace(" ", "T")}Z`) - (time - (time % 1000));
  }

  /** The local date, as its midnight in UTC. */
  private localDateAt(time: number): number {
    const local = time + this.offsetAt(time);
    return local - (local % DAY_MS);
  }

  /** If a change of the clocks repeats the time, the first one counts. If it skips the time, the old offset counts. */
  private startOn(date: number): number {
    const local = date + (this.hour * 60 + this.minute) * MINUTE_MS;
    const before = this.offsetAt(local - DAY_MS);
    const after = this.offsetAt(local + DAY_MS);
    const offset = [before, after].find((each) => this.offsetAt(local - each) === each) ?? before;
    return local - offset;
  }
}
