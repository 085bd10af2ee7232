// Writes github-openapi.json: the requests of the routes that assay uses, from GitHub's own description.
// Usage: node github-openapi.mjs PATH/generated/api.github.com.json, of the npm package @octokit/openapi.
import { readFileSync, writeFileSync } from "node:fs";

const OPERATIONS = [
  "apps/get-repo-installation",
  "apps/create-installation-access-token",
  "apps/create-from-manifest",
  "checks/create",
  "checks/update",
  "checks/list-for-ref",
  "git/get-ref",
  "git/list-matching-refs",
  "git/get-tag",
  "issues/list-comments-for-repo",
  "pulls/list",
  "pulls/get",
  "repos/compare-commits",
  "repos/create-repo-ruleset",
  "repos/get-branch-rules",
  "repos/get-collaborator-permission-level",
];

const description = JSON.parse(readFileSync(process.argv[2], "utf8"));
const PROSE = ["description", "example", "examples", "title"];

function inline(value, isProperties = false) {
  if (Array.isArray(value)) return value.map((each) => inline(each));
  if (typeof value !== "object" || value === null) return value;
  if (value.$ref)
    return inline(
      value.$ref
        .split("/")
        .slice(1)
        .reduce((at, name) => at[name], description),
    );
  const kept = Object.entries(value).filter(([name]) => isProperties || !PROSE.includes(name));
  return Object.fromEntries(kept.map(([name, each]) => [name, inline(each, !isProperties && name === "properties")]));
}

const routes = Object.entries(description.paths).flatMap(([path, methods]) =>
  Object.entries(methods)
    .filter(([, { operationId }]) => OPERATIONS.includes(operationId))
    .map(([method, { operationId, parameters, requestBody }]) => {
      const body = inline(requestBody?.content["application/json"].schema);
      return JSON.stringify({ operationId, method: method.toUpperCase(), path, parameters: inline(parameters), body });
    }),
);
const source = `${description.info.title} ${description.info.version}, by GitHub, under the ${description.info.license.name} licence`;
const text = `{"source": ${JSON.stringify(source)}, "routes": [\n${routes.join(",\n")}\n]}\n`;
writeFileSync(new URL("github-openapi.json", import.meta.url), text);
