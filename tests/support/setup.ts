import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { removeTree } from "../../dist/controller/state/remove.js";

// Each test file has a folder of its own, and never touches the user's state or cache.
const root = realpathSync(mkdtempSync(join(tmpdir(), "assay-test-")));
Object.assign(process.env, { TEST_ROOT: root, ASSAY_HOME: join(root, "home"), ASSAY_CACHE: join(root, "cache") });
// Under npm, the commands that assay prints would name its launcher by its path.
delete process.env.npm_execpath;
afterAll(() => removeTree(root));
