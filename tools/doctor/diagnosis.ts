/** The result of one check, with the fix for a fault. */
import { ADVICE, causeOf } from "../../evidence-schema/blocked.ts";

export interface Diagnosis {
  readonly name: string;
  /** `unchecked` when no file was named for it. */
  readonly result: "ok" | "fault" | "unchecked";
  readonly detail: string;
  readonly fix?: string;
}

export async function diagnose(name: string, check: () => string | Promise<string>, fix?: string): Promise<Diagnosis> {
  try {
    return { name, result: "ok", detail: await check() };
  } catch (error) {
    const { code, reason } = causeOf(error);
    return { name, result: "fault", detail: reason, fix: fix ?? ADVICE[code] };
  }
}

export function unchecked(name: string, detail: string): Diagnosis {
  return { name, result: "unchecked", detail };
}
