import json


def serve_tools(handler, tools, released):
    """An MCP server that keeps no session."""
    if handler.command != "POST":
        return handler.reply(405)
    message = json.loads(handler.body)
    method, given = message.get("method"), message.get("params", {})
    if "id" not in message:
        return handler.reply(202)
    result = {}
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "peer", "version": "1"}}
        result = {"protocolVersion": given["protocolVersion"], **about}
    elif method == "tools/list":
        schema = lambda tool: {"type": "object", "properties": tool.get("parameters", {})}
        result = {"tools": [{"name": tool["name"], "description": tool.get("description"), "inputSchema": schema(tool)} for tool in tools]}
    elif method == "tools/call":
        tool = next((each for each in tools if each["name"] == given["name"]), {"result": "No such tool.", "isError": True})
        if tool.get("held"):
            released.acquire()
        result = {"content": [{"type": "text", "text": tool["result"]}], "isError": tool.get("isError", False)}
    elif method != "ping":
        return handler.reply(200, {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "No such method."}})
    handler.reply(200, {"jsonrpc": "2.0", "id": message["id"], "result": result})
