/** Packs what OpenHands Cloud runs. */
import { packArchive } from "../evidence-schema/archive.ts";
import { UsageError } from "../evidence-schema/blocked.ts";
import { type Settings, TARBALL } from "./settings.ts";

const MAX_UPLOAD_BYTES = 2 ** 20;

/** The program calls back by itself. This script calls back if Node is missing or too old, or if the program dies. */
const ENTRY_SCRIPT = `node ${TARBALL.program} && exit 0
status=$?
printf 'Authorization: Bearer %s' "\${AUTOMATION_CALLBACK_API_KEY:-$OPENHANDS_API_KEY}" |
  curl --silent --max-time 20 --retry 2 --header @- --header 'Content-Type: application/json' "$AUTOMATION_CALLBACK_URL" \\
    --data '{"status": "FAILED", "error": "The verifier ended with status '$status'. It needs Node 20.20 or newer."}'
exit $status
`;

export async function packTarball(program: Buffer, bundle: Buffer, settings: Settings): Promise<Buffer> {
  const tarball = await packArchive(
    new Map([
      [TARBALL.entry, Buffer.from(ENTRY_SCRIPT)],
      [TARBALL.program, program],
      [TARBALL.bundle, bundle],
      [TARBALL.settings, Buffer.from(JSON.stringify(settings))],
    ]),
  );
  if (tarball.length > MAX_UPLOAD_BYTES)
    throw new UsageError(`The tarball has ${tarball.length} bytes, and OpenHands Cloud takes ${MAX_UPLOAD_BYTES}.`);
  return tarball;
}
