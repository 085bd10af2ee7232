/** A step of each release: copies the built-in bundle to contracts/released, where later versions find it. */
import { writeFileSync } from "node:fs";
import { sha256 } from "../evidence-schema/digest.ts";
import { builtInBundle, releasedBundlePath } from "../platform/bundle-store.ts";

const bundle = builtInBundle();
const path = releasedBundlePath(sha256(bundle));
writeFileSync(path, bundle);
console.log(path);
