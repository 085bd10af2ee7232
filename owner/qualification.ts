import { Blocked, messageOf } from "../evidence-schema/blocked.ts";
import { sha256 } from "../evidence-schema/digest.ts";
import { parseBundle } from "../evidence-schema/manifest.ts";
import { Qualification, shortfalls } from "../evidence-schema/qualification.ts";
import { readText } from "../platform/inputs.ts";

/** An owner approves only a bundle whose own qualification is whole and has no shortfall. */
export async function readQualification(path: string, bundle: Buffer): Promise<Qualification> {
  try {
    const qualification = Qualification.parse(JSON.parse(await readText(path)));
    if (qualification.bundle !== sha256(bundle)) throw new Error(`it is of the bundle ${qualification.bundle}`);
    const [first, ...more] = shortfalls(parseBundle(bundle).manifest, qualification);
    if (first) throw new Error(more.length > 0 ? `${first}, and ${more.length} more` : first);
    return qualification;
  } catch (error) {
    throw new Blocked("unqualified", `${path} cannot be used as this bundle's qualification: ${messageOf(error)}`);
  }
}
