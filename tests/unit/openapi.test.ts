import { expect, test } from "vitest";
import { validate } from "../../contracts/kit/host.ts";
import { contract, matchesOpenApi, scenario, shape } from "../../contracts/kit/index.ts";

const json = (schema) => ({ content: { "application/json": { schema } } });
const DOCUMENT = {
  openapi: "3.0.3",
  servers: [{ url: "https://example.test/v1/" }],
  paths: {
    "/notes/{id}": {
      get: {
        responses: {
          200: json({ $ref: "#/components/schemas/Note" }),
          "4XX": { $ref: "#/components/responses/Error" },
        },
      },
      delete: { responses: { 204: {} } },
    },
    "/notes/count": { get: { responses: { 200: json({ type: "integer", minimum: 0, exclusiveMinimum: true }) } } },
  },
  components: {
    schemas: {
      Note: {
        type: "object",
        required: ["text", "password"],
        properties: { password: { writeOnly: true }, text: { allOf: [{ type: "string" }], nullable: true } },
      },
    },
    responses: { Error: json({ type: "object" }) },
  },
};

function judge(route, status, text, { type = "application/json; charset=utf-8", ...options } = {}) {
  const [method, path] = route.split(" ");
  const entries = [
    { kind: "request", step: 0, seq: 0, label: "a", method, path },
    {
      kind: "reply",
      step: 0,
      seq: 1,
      label: "a",
      status,
      headers: { text: JSON.stringify({ "content-type": type }) },
      body: { text },
    },
  ];
  const program = contract({
    scenarios: [scenario({ id: "A-1", rules: [] })],
    rules: [matchesOpenApi(DOCUMENT, options)],
  });
  const finding = program.check("A-1/matches-openapi", { entries, validate });
  return finding.found ?? finding.result;
}

test.for([
  ["GET /v1/notes/7?full=1", 200, '{"text":null}', "pass"],
  ["GET /v1/notes/7", 200, '{"text":1}', "one where /text must be string"],
  ["GET /v1/notes/7", 200, "<html>", "text that is not JSON: <html>"],
  ["GET /v1/notes/7", 201, "{}", "201"],
  ["GET /v1/notes/7", 404, "[]", "one where it must be object"],
  ["GET /v1/notes/7", 500, "oops", "blocked"],
  ["GET /v1/notes/count", 404, "", "blocked"],
  ["GET /v1/notes/count", 200, "1", "pass"],
  ["GET /v1/notes/count", 200, "0", "one where it must be > 0"],
  ["DELETE /v1/notes/7", 204, "", "pass"],
  ["GET /v1/other", 200, "", "blocked"],
])("%s answered with %i %s gives: %s", ([route, status, text, outcome]) => {
  expect(judge(route, status, text)).toBe(outcome);
});

test("a content type that the document does not name fails, unless the operation is left out", () => {
  expect(judge("GET /v1/notes/count", 200, "1", { type: "text/html" })).toBe("text/html");
  expect(judge("GET /v1/notes/count", 200, "1", { type: "text/html", except: ["GET /notes/count"] })).toBe("blocked");
});

test("another kind of document, a mistyped shape and a mistyped common rule are refused", () => {
  expect(() => matchesOpenApi({ swagger: "2.0", paths: {} })).toThrow("no OpenAPI document");
  expect(() => shape("note", { text: "strnig" })).toThrow('"strnig" is no shape');
  expect(() => contract({ scenarios: [scenario({ id: "A-1", rules: [], without: ["typo"] })] })).toThrow(
    "no common rule",
  );
});

test("a contract's own schema checks the usual formats, and takes any other as a note", () => {
  const fits = (format, value) => validate({ type: "string", format }, value) === undefined;
  expect([
    fits("date-time", "2026-01-02T03:04:05+01:00"),
    fits("date-time", "yesterday"),
    fits("uuid", "1"),
    fits("password", "1"),
    fits("uri", "{{provider-url}}/sites/a"),
    fits("uri", "no address"),
  ]).toEqual([true, false, false, true, true, false]);
});
