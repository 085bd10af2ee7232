/** What the tarball holds. None of it is secret. */
import * as z from "zod";

export const TARBALL = {
  entry: "run.sh",
  program: "main.mjs",
  bundle: "bundle.json",
  settings: "settings.json",
} as const;

/** The name under which the claim token is kept among the account's secrets. */
export const TOKEN_SECRET = "ASSAY_CLAIM_TOKEN";

/** The longest run that OpenHands Cloud allows. */
export const TIMEOUT_SECONDS = 1800;

/** The rest of Cloud's time limit is kept for the final callback. */
export const WORK_SECONDS = TIMEOUT_SECONDS - 120;

export const Settings = z.object({ controller: z.url(), owners: z.array(z.string()).min(1) });
export type Settings = z.infer<typeof Settings>;
