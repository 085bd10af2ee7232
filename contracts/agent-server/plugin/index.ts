import type { Scenario } from "../../kit/index.ts";
import { attachedPlugins } from "./attach.ts";
import { availableSkills } from "./available.ts";
import { awkwardInstalls } from "./awkward.ts";
import { publicCatalog } from "./catalog.ts";
import { pluginFetch } from "./fetch.ts";
import { installScenarios } from "./install.ts";
import { keepScenarios } from "./keep.ts";
import { loadedPlugins } from "./load.ts";

export const pluginScenarios: readonly Scenario[] = [
  availableSkills,
  pluginFetch,
  attachedPlugins,
  loadedPlugins,
  ...installScenarios,
  ...keepScenarios,
  awkwardInstalls,
  publicCatalog,
];
