import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

// The other tests import `dist`, so they test what is shipped, as Node loads it.
const shared = { server: { deps: { external: [/\/dist\//] } }, setupFiles: ["tests/support/setup.ts"] };

/** The slowest files begin first, so that no worker is left alone with one at the end. */
const SLOWEST = [
  "qualification",
  "trouble",
  "hostile",
  "daily",
  "contract",
  "released",
  "gate",
  "manual",
  "service",
  "sandbox",
  "shortages",
  "mishaps",
  "release",
  "shards",
  "explore",
  "successor",
  "absence",
  "blame",
];

class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => [...SLOWEST, ""].findIndex((name) => moduleId.endsWith(`${name}.test.ts`));
    return files.toSorted((a, b) => rank(a) - rank(b));
  }
}

const needsOnlyNode = (name) => ({
  test: {
    ...shared,
    name,
    // These reach no network, and extra certificates slow the start of every process.
    env: { NODE_EXTRA_CA_CERTS: "" },
    include: [`tests/${name}/**/*.test.ts`],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});

const needsPrograms = (name) => ({
  test: { ...shared, name, include: [`tests/${name}/**/*.test.ts`], testTimeout: 600_000, hookTimeout: 600_000 },
});

export default defineConfig({
  test: {
    maxWorkers: 3,
    sequence: { sequencer: SlowestFirst },
    projects: [
      // These import the source, and start no process.
      { test: { name: "unit", include: ["tests/unit/**/*.test.ts"], testTimeout: 60_000 } },
      needsOnlyNode("node"),
      needsOnlyNode("slow"),
      needsPrograms("real"),
      needsPrograms("alone"),
      needsPrograms("long"),
      // These print figures, and assert no time.
      { test: { ...needsOnlyNode("bench").test, testTimeout: 7_200_000 } },
    ],
  },
});
