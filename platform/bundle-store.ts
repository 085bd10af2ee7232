/** Keeps each bundle that ran here under its digest, so that evidence outlives a change of the contract. */
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Blocked } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { replaceFile } from "./files.ts";
import { BUILT_IN_BUNDLE, built, home } from "./places.ts";

/** Where the store below the state folder `root` has this bundle, if it has it. */
export function stored(digest: string, root = home()): string {
  return join(root, "bundles", `${digest}.json`);
}

/** The package carries the built-in bundle of each released version. */
export function releasedBundlePath(digest: string): string {
  return built(`../contracts/released/${digest}.json`);
}

/** Looks in the store, and then in the package. A file counts only if its content has the digest. */
export function findBundle(digest: string, root?: string): Buffer | undefined {
  return [stored(digest, root), BUILT_IN_BUNDLE, releasedBundlePath(digest)]
    .filter((path) => existsSync(path))
    .map((path) => readFileSync(path))
    .find((bytes) => sha256(bytes) === digest);
}

/** The file to name in a `--bundle` flag. A released bundle may never have been in this machine's store. */
export function bundlePath(digest: string): string {
  const released = releasedBundlePath(digest);
  return existsSync(released) ? released : stored(digest);
}

export function builtInBundle(): Buffer {
  return readFileSync(BUILT_IN_BUNDLE);
}

export function isShipped(digest: string): boolean {
  return existsSync(releasedBundlePath(digest)) || sha256(builtInBundle()) === digest;
}

/** The bundle with the approved digest: the one that the user gave, or else the store's. */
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
