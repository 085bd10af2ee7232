/** An MCP server with scripted tools, over Streamable HTTP. The official SDK speaks the protocol. */
import type { Server, Tool } from "@modelcontextprotocol/server";
import type { McpTool } from "../../evidence-schema/peers.ts";
import type { Respond, SiteRequest } from "./site-server.ts";

function declarationOf({ name, description, parameters = {} }: McpTool): Tool {
  return { name, description, inputSchema: { type: "object", properties: parameters } };
}

function webRequestOf({ method, headers, body }: SiteRequest): Request {
  const pairs = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Request("http://peer/", { method, headers: pairs, body });
}

export async function mcpServer(tools: readonly McpTool[]): Promise<Respond> {
  // Most runs have no such peer, and the SDK is slow to load.
  const sdk = await import("@modelcontextprotocol/server");

  return async (request) => {
    // The server keeps no session, so it has no stream to GET and nothing to DELETE.
    if (request.method !== "POST") return { status: 405, headers: { allow: "POST" } };
    let calledTool: McpTool | undefined;
    const makeServer = (): Server => {
      const server = new sdk.Server({ name: "assay-peer", version: "1" }, { capabilities: { tools: {} } });
      server.setRequestHandler("tools/list", () => ({ tools: tools.map(declarationOf) }));
      server.setRequestHandler("tools/call", ({ params }) => {
        calledTool = tools.find(({ name }) => name === params.name);
        const { result, isError } = calledTool ?? { result: `There is no tool ${params.name}.`, isError: true };
        return { content: [{ type: "text", text: result }], isError };
      });
      return server;
    };
    // A subscription's answer would never end.
    const handler = sdk.createMcpHandler(makeServer, { maxSubscriptions: 0, keepAliveMs: 0 });
    try {
      const response = await handler.fetch(webRequestOf(request));
      const body = Buffer.from(await response.arrayBuffer());
      return { status: response.status, headers: Object.fromEntries(response.headers), body, held: calledTool?.held };
    } finally {
      await handler.close();
    }
  };
}
