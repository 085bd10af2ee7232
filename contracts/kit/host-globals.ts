/**
 * Notices when a bundle's code reads something that differs from one play to the next, such as a clock.
 * The code gets the real values. What is noticed only explains a replay that has failed, and decides no result.
 * No bundle contains this file.
 */
import { placesInStack } from "./places.ts";

/** The globals of which any part may differ. Packing refuses the other clocks, timers and random numbers by name. */
const UNREPEATABLE = ["process", "Intl", "Temporal", "navigator", "setImmediate"];
/** Packing does not see these names when they are read through another name for the global object. */
const REFUSED_BY_NAME = ["Date", "Math", "performance", "crypto", "fetch", "setTimeout", "setInterval"];

export class WatchedGlobals {
  /** By name: what the bundle's code gets in place of that global. */
  readonly standIns = new Map<string, object>();
  /** The first such read, with its place, as in `process.hrtime (at bundle.js:12:3)`. */
  firstUse: string | undefined;

  constructor() {
    for (const name of UNREPEATABLE) this.watch(name, () => true);
    this.watch("Math", (member) => member === "random");
    for (const name of ["globalThis", "global"]) {
      this.watch(name, (member) => UNREPEATABLE.includes(member) || REFUSED_BY_NAME.includes(member));
    }
  }

  private watch(name: string, isUnrepeatable: (member: string) => boolean): void {
    const real: object | undefined = Reflect.get(globalThis, name);
    // Some of these globals came with a later version of Node.
    if (!real) return;
    const standIn = new Proxy(real, {
      get: (target, member) => {
        if (typeof member === "string" && isUnrepeatable(member)) this.note(`${name}.${member}`);
        return Reflect.get(target, member);
      },
      apply: (target: () => unknown, receiver, args) => {
        this.note(name);
        return Reflect.apply(target, receiver, args);
      },
    });
    this.standIns.set(name, standIn);
  }

  private note(use: string): void {
    this.firstUse ??= use + placesInStack(new Error().stack);
  }
}
