import {
  all,
  broken,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  rule,
  type Scenario,
  type Seen,
  shape,
} from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { get } from "../client.ts";
import { routeScenario } from "../real-scenario.ts";
import { hasFields, replyHas } from "./replies.ts";

const PROBES = { "/alive": "ok", "/health": "ok", "/ready": "ready" };
const DETAILS = ["/server_info", "/"];
const CAPABILITIES = [
  "conversation_runtime_routes_v1",
  "profile_secret_scope_v1",
  "profile_persona_v1",
  "credential_binding_v1",
  "credential_binding_readiness_probe_v1",
  "credential_binding_activation_guard_v1",
  "idempotent_conversation_create_v1",
  "tool_catalog_v1",
  "agent_profile_draft_materialize_v1",
  "agent_launch_pipeline_v1",
  "profile_public_skills_v1",
  "skill_catalog_v1",
];
const BROWSER = "browser_tool_set";
const DEFAULT_TOOLS = ["terminal", "file_editor", "task_tracker"];
const OPTIONAL_TOOLS = ["glob", "grep", "task_tool_set"];
const INTERNAL_TOOLS = ["read_file", "write_file", "edit", "list_directory", "planning_file_editor", "task"];
const TOOLS = [...DEFAULT_TOOLS, ...OPTIONAL_TOOLS, ...INTERNAL_TOOLS];

const Details = shape("details of the server", { uptime: "number", idle_time: "number" });
const Abilities = shape("abilities of the server", { capabilities: ["string"], usable_tools: ["string"] });
const Names = shape("names of tools", ["string"]);
const Catalog = shape("catalog of tools", { tools: [{ name: "string" }] });

/** Other scenarios and later releases may add names, so only these are counted. */
function hasOnce(what: string, { value, at }: Seen<readonly string[]>, names: readonly string[]): Finding {
  return each(names, (name) =>
    equal(`${name} in ${what}, in times:`, { value: value.filter((other) => other === name).length, at }, 1),
  );
}

function catalogHas(record: Observed, names: readonly string[], fields: object): Finding {
  const { value, at } = record.body("catalog", Catalog);
  return each(names, (name) =>
    hasFields(`the catalog's entry for ${name}`, { value: value.tools.filter((tool) => tool.name === name), at }, [
      fields,
    ]),
  );
}

export const serverDetails: Scenario = routeScenario({
  id: "SERVER-DETAILS-001",
  title: "The server tells anyone that it is up, and what it can do",
  scope: "The probes, the details and the lists of tools. No version is judged, since it is the server's own word.",

  async drive(stage) {
    for (const path of Object.keys(PROBES)) await stage.request(path, { method: "GET", path });
    for (const path of DETAILS) await stage.json(path, { method: "GET", path }, 200, Details);
    await stage.request("tools", get("/api/tools/"));
    await stage.request("catalog", get("/api/tools/catalog"));
    await stage.request("init state", get("/api/init"));
  },

  rules: [
    rule({
      name: "probes",
      promise: "The probes /alive, /health and /ready of a running server give their status to a client with no key",
      symptom: "The probe /alive, /health or /ready did not give its status to a client with no key",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("/health", 401), edit.field("/ready", "status", "initializing")],
      check: (record) => each(Object.entries(PROBES), ([path, status]) => replyHas(record, path, { status })),
    }),
    rule({
      name: "details",
      promise:
        "The server's details, also at its root, name the local runtime, no limit on idle time, and no address for backends",
      symptom: "The server's details gave the wrong runtime, limit on idle time or address for backends",
      severity: "low",
      basis: "docs",
      wrongCases: [
        edit.field("/", "conversation_runtime", "docker"),
        edit.field("/server_info", "available_conversation_runtimes", ["docker"]),
      ],
      check: (record) =>
        each(DETAILS, (path) =>
          replyHas(record, path, {
            title: "OpenHands Agent Server",
            conversation_runtime: "local",
            available_conversation_runtimes: [],
            runtime_idle_timeout_seconds: null,
            max_foreground_terminal_timeout_seconds: null,
            app_backend_ingress_url: null,
            docs: "/docs",
            redoc: "/redoc",
          }),
        ),
    }),
    rule({
      name: "times",
      promise: "The server's idle time is not negative, and is no longer than its uptime",
      symptom: "The server's idle time was negative, or longer than its uptime",
      severity: "low",
      wrongCases: [edit.field("/server_info", "idle_time", 1_800_000_000)],
      check(record) {
        const { value, at } = record.body("/server_info", Details);
        const isPossible = value.idle_time >= 0 && value.idle_time <= value.uptime;
        return isPossible ? HOLDS : broken(`an idle time of 0 to ${value.uptime} s`, `${value.idle_time}`, at);
      },
    }),
    rule({
      name: "capabilities",
      promise:
        "The server's details name each capability that clients look for, and no bridge to backends unless one is set up",
      symptom: "The server's details lacked a capability that clients look for, or named a bridge that is not set up",
      severity: "medium",
      wrongCases: [
        edit.remove("/server_info", "capabilities.0"),
        edit.replace("/server_info", '"skill_catalog_v1"', '"skill_catalog_v1","canvas_app_backend_bridge_v1"'),
      ],
      check(record) {
        const { value, at } = record.body("/server_info", Abilities);
        const hasBridge = value.capabilities.includes("canvas_app_backend_bridge_v1");
        return all(
          hasOnce("the capabilities", { value: value.capabilities, at }, CAPABILITIES),
          equal("that the bridge is a capability", { value: hasBridge, at }, false),
        );
      },
    }),
    rule({
      name: "lists-tools",
      promise:
        "The list of tools has each tool that the server ships once, and the server's details call those tools usable",
      symptom: "The server's list of tools lacked or repeated a tool, or its details did not call a tool usable",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.replace("tools", '"grep"', '"glob"'), edit.field("/server_info", "usable_tools", [])],
      check(record) {
        const { value, at } = record.body("/server_info", Abilities);
        return all(hasOnce("the usable tools", { value: value.usable_tools, at }, TOOLS), () =>
          hasOnce("the list of tools", record.body("tools", Names), [...TOOLS, BROWSER]),
        );
      },
    }),
    rule({
      name: "catalog",
      promise:
        "The catalog of tools says which tools a user may choose, which are in the default set, and whether the browser is usable",
      symptom: "The catalog of tools was wrong about which tools are selectable, default or usable",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("catalog", "tools.*.user_selectable", true),
        edit.field("catalog", "tools.*.in_default_set", false),
      ],
      check(record) {
        const hasBrowser = record.body("/server_info", Abilities).value.usable_tools.includes(BROWSER);
        return all(
          catalogHas(record, [...DEFAULT_TOOLS, "switch_llm"], {
            user_selectable: true,
            in_default_set: true,
            usable: true,
          }),
          catalogHas(record, OPTIONAL_TOOLS, { user_selectable: true, in_default_set: false, usable: true }),
          catalogHas(record, INTERNAL_TOOLS, { user_selectable: false, in_default_set: false, usable: true }),
          catalogHas(record, [BROWSER], { user_selectable: true, in_default_set: true, usable: hasBrowser }),
        );
      },
    }),
    rule({
      name: "no-init",
      promise: "A server that was not started dormant has no state of initialisation to report",
      symptom: "A server that was not started dormant did not say that it has no state of initialisation",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.status("init state", 200)],
      check: (record) =>
        all(httpStatusIs(record, "init state", 404), () => replyHas(record, "/ready", { status: "ready" })),
    }),
  ],
});
