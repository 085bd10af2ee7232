/** Keeps each bundle that ran here under its digest, so that evidence outlives a change of the contract. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { replaceFile } from "./files.ts";
import { BUILT_IN_BUNDLE, home } from "./places.ts";

export function stored(digest: string, root = home()): string {
  return join(root, "bundles", `${digest}.json`);
}

export function findBundle(digest: string, root?: string): Buffer | undefined {
  return [stored(digest, root), BUILT_IN_BUNDLE]
    .filter((path) => existsSync(path))
    .map((path) => readFileSync(path))
    .find((bytes) => sha256(bytes) === digest);
}

export function builtInBundle(): Buffer {
  return readFileSync(BUILT_IN_BUNDLE);
}

export function approvedBundle(digest: string, given: Buffer | undefined): Buffer {
  if (given && sha256(given) !== digest) {
    throw new Blocked("not-approved", `The bundle is ${sha256(given)}, but ${digest} is approved.`);
  }
  const bundle = given ?? findBundle(digest);
  if (!bundle) throw new Blocked("bundle-unavailable", `The approved bundle ${digest} is not in the store.`);
  return bundle;
}

export function storeBundle(bundle: Buffer, root = home()): void {
  mkdirSync(join(root, "bundles"), { recursive: true, mode: 0o700 });
  replaceFile(stored(sha256(bundle), root), bundle);
}
