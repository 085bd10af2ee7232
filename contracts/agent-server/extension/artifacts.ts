import { all, each, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { eachGot, replyHas } from "../server/replies.ts";
import { Apps, ARTIFACT, extensionScenario, onBothPlatforms, type Package, programArchive, Status } from "./apps.ts";
import { without } from "./backend-checks.ts";

const BAD_ARCHIVES: Readonly<Record<string, NonNullable<Package["archive"]>>> = {
  absent: "",
  "not-gzip": "only text",
  empty: [],
  "climbs-out": [...programArchive(), { name: "../escaped", text: "out" }],
  "has-link": [...programArchive(), { name: "bin/link", link: "serve" }],
  "same-twice": [...programArchive(), { name: "bin/edition", text: "again" }],
};
const UNFIT = [...Object.keys(BAD_ARCHIVES), "other-checksum", "no-download"];
const PLATFORMS = ["amd64", "arm64"];
const NO_BACKEND = { plain: "unsupported", unknown: "missing" };
const ACTIONS = ["prepare", "start", "stop"];

function packagesOf(apps: Apps, peerUrl: string): Record<string, Package> {
  const withArtifacts = (role: string, artifacts: object): Package => apps.backendPackage(role, "plain", { artifacts });
  const archives = Object.entries(BAD_ARCHIVES).map(([role, archive]) => [
    role,
    { ...apps.backendPackage(role), archive },
  ]);
  const platforms = PLATFORMS.map((role) => [role, withArtifacts(role, { [`linux-${role}`]: ARTIFACT })]);
  // The packer makes `https://…` of this. The peer speaks no TLS, so the download fails.
  const download = { url: `https:${peerUrl}/backend.tar.gz`, sha256: "CHECKSUM" };
  return {
    ...Object.fromEntries([...archives, ...platforms]),
    good: apps.backendPackage("good"),
    plain: apps.plainPackage("plain"),
    "other-checksum": withArtifacts("other-checksum", onBothPlatforms({ ...ARTIFACT, sha256: "a".repeat(64) })),
    "no-download": withArtifacts("no-download", onBothPlatforms(download)),
  };
}

export const badArtifacts: Scenario = extensionScenario({
  id: "PLUGIN-BACKEND-002",
  title: "A backend whose archive is unfit or missing is not prepared",
  scope: "Archives in the package, and one download that fails. No download succeeds, since the peers speak no TLS.",

  async drive(stage) {
    const apps = new Apps(stage);
    const peer = await stage.peer("files", { kind: "receiver", replies: [] });
    const packages = packagesOf(apps, peer.url);
    await apps.layOut(packages);
    for (const role of Object.keys(packages)) await apps.setUp(role);
    for (const role of UNFIT) await apps.act(`start ${role}`, role, "start");
    for (const role of Object.keys(NO_BACKEND)) {
      await apps.status(`status ${role}`, role);
      for (const action of ACTIONS) await apps.act(`${action} ${role}`, role, action);
    }
    await apps.uninstall(...Object.keys(packages));
  },

  rules: [
    rule({
      name: "refuses-unfit-archive",
      promise:
        "A backend whose archive is missing, is malformed, has another checksum or has an unsafe entry can be neither prepared nor started",
      symptom: "An extension's backend with a missing, altered or unsafe archive was not refused",
      severity: "critical",
      wrongCases: [
        edit.status("prepare other-checksum", 200),
        edit.status("prepare climbs-out", 200),
        edit.status("start has-link", 200),
      ],
      check: (record) =>
        all(
          each(UNFIT, (role) => eachGot(record, 409, [`prepare ${role}`, `start ${role}`])),
          () =>
            replyHas(record, "prepare good", {
              prepared_revision: record.body("good at first", Status).value.revision,
            }),
        ),
    }),
    rule({
      name: "no-backend",
      promise:
        "The backend of an unknown extension is missing, and that of an extension without one is unsupported, whatever a client asks",
      symptom: "A request about the backend of an unknown extension, or of one with no backend, got the wrong state",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("start plain", "state", "ready"), edit.field("status unknown", "state", "stopped")],
      check: (record) =>
        each(Object.entries(NO_BACKEND), ([role, state]) =>
          each(["status", ...ACTIONS], (action) =>
            replyHas(record, `${action} ${role}`, { ...without(state), prepared_revision: null }),
          ),
        ),
    }),
    rule({
      name: "one-platform",
      promise: "Of two backends for different processors, the server supports one",
      symptom: "The server did not support exactly one of two extension backends for different processors",
      severity: "medium",
      basis: "docs",
      wrongCases: [[edit.field("prepare amd64", "state", "ready"), edit.field("prepare arm64", "state", "ready")]],
      check(record) {
        const replies = PLATFORMS.map((role) => record.body(`prepare ${role}`, Status));
        const states = replies.map(({ value }) => value.state).sort();
        return equal("the states", { value: states, at: record.reply("prepare arm64").seq }, [
          "stopped",
          "unsupported",
        ]);
      },
    }),
  ],
});
