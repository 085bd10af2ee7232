import { renderPreview } from "../../reports/preview.ts";
import { painter } from "../../reports/text.ts";
import type { Previewed } from "../../tools/judge/preview-paths.ts";
import { EXIT, printJson } from "../output.ts";

/** Prints the preview, and makes its result the exit status. */
export async function showPreview(
  { preview, evidence }: Previewed,
  { json }: { readonly json?: boolean | undefined },
): Promise<void> {
  const { stdout } = process;
  const look = { paint: painter(stdout), width: stdout.columns || 160, rerun: {} };
  if (json) printJson(preview);
  else stdout.write(await renderPreview(preview, evidence, look));
  process.exitCode = EXIT[preview.wouldBe];
}
