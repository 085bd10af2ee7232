import { defineConfig } from "vitest/config";

// Tests import `dist`, so they test what is shipped, as Node loads it.
const shared = { server: { deps: { external: [/\/dist\//] } }, setupFiles: ["tests/support/setup.ts"] };

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      {
        test: {
          ...shared,
          name: "node",
          include: ["tests/node/**/*.test.ts"],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          ...shared,
          name: "real",
          include: ["tests/real/**/*.test.ts"],
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
