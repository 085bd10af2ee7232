/** Sizes and times as people write them. Each is read as a plain number: bytes, or seconds. */
import * as z from "zod";

export type Amount = z.ZodType<number, number | string>;

/** `4G`, `4g`, `4GB`, `4Gi` and `4GiB` are all powers of 1024. */
const SIZE = /^(\d+(?:\.\d+)?) ?(?:([KkMmGgTt])[Ii]?)?[Bb]?$/;

function bytesIn(text: string): number {
  const [, digits, prefix] = SIZE.exec(text) ?? [];
  const power = prefix === undefined ? 0 : "KMGT".indexOf(prefix.toUpperCase()) + 1;
  return Number(digits) * 1024 ** power;
}

const SECONDS_IN: Readonly<Record<string, number>> = { ms: 0.001, s: 1, sec: 1, m: 60, min: 60, h: 3600, d: 86_400 };
const TIME_PART = /(\d+(?:\.\d+)?) ?(ms|sec|s|min|m|h|d)/g;
/** A number of seconds, or up to five parts with a unit each, such as `1m30s`. */
const TIME = new RegExp(`^(?:\\d+(?:\\.\\d+)? ?|(?:${TIME_PART.source} ?){1,5})$`);

function secondsIn(text: string): number {
  const parts = [...text.matchAll(TIME_PART)];
  if (parts.length === 0) return Number(text);
  return parts.reduce((sum, [, digits, unit = ""]) => sum + Number(digits) * (SECONDS_IN[unit] as number), 0);
}

function amountUpTo(max: string, pattern: RegExp, read: (text: string) => number, error: string): Amount {
  const toNumber = (value: number | string): number =>
    typeof value === "number" ? value : Math.round(read(value) * 1000) / 1000;
  return z
    .union([z.number({ error }).positive(error), z.string().regex(pattern, error)], { error })
    .transform(toNumber)
    .pipe(z.number().positive(error).max(read(max), `must be at most ${max}`));
}

export function sizeUpTo(max: string): Amount {
  return amountUpTo(max, SIZE, bytesIn, "must be a size above zero, such as 512M or 2G");
}

export function timeUpTo(max: string): Amount {
  return amountUpTo(max, TIME, secondsIn, "must be a time above zero, such as 30s or 5m");
}
