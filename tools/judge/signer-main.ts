/** The signer's process. It holds the judge's key, signs one verdict, and runs no bundle's code. */
import * as z from "zod";
import { Verdict } from "../../evidence-schema/verdict.ts";
import { serveParent, tellParent } from "../../platform/child.ts";
import { loadOwnKey } from "../../platform/key-file.ts";
import { signVerdict } from "./sign.ts";

await serveParent(z.object({ keyFile: z.string().optional() }), async ({ keyFile }, nextMessage) => {
  const key = await loadOwnKey(keyFile);
  const verdict = Verdict.parse(await nextMessage());
  await tellParent(await signVerdict(verdict, key));
});
