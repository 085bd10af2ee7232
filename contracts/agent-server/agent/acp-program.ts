/**
 * An agent that speaks the Agent Client Protocol on its standard streams, and logs each message that it gets.
 * Its arguments are its log and, optionally, a quirk. The first word of a prompt says what it does.
 * Of the server's own keys it logs only the names, and never the values.
 */
export const ACP_PROGRAM = String.raw`
import json, os, sys

LOG, QUIRK = (sys.argv[1:] + [""])[:2]
TOKEN = os.environ.get("TOKEN", "none")
SESSION = "session-%d" % os.getpid()
CAPABILITIES = {"loadSession": True, "mcpCapabilities": {"http": True, "sse": False}}
MODELS = [{"value": "small", "name": "Small", "description": "Quick"}, {"value": "large", "name": "Large"}]

def log(method, params):
    with open(LOG, "a") as file:
        file.write(json.dumps({"method": method, "params": params}) + "\n")

def logged(text):
    with open(LOG) as file:
        return file.read().count(text)

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def refuse(id, code):
    send(id=id, error={"code": code, "message": "REFUSED with " + TOKEN})

def update(name, **fields):
    send(method="session/update", params={"sessionId": SESSION, "update": {"sessionUpdate": name, **fields}})

def say(text, kind="agent_message_chunk"):
    update(kind, content={"type": "text", "text": text})

def end_turn(id, reason="end_turn"):
    log("ended", {})
    # The protocol's cost is that of the whole session so far.
    update("usage_update", used=1, size=1000, cost={"amount": 0.25 * logged('"ended"'), "currency": "USD"})
    send(id=id, result={"stopReason": reason, "usage": {"inputTokens": 30, "outputTokens": 4, "totalTokens": 34}})

def models():
    if QUIRK == "older":
        return {"models": {"currentModelId": "small", "availableModels": [{"modelId": "small", "name": "Small"}]}}
    options = [{"group": "all", "name": "All", "options": MODELS}] if QUIRK == "grouped" else MODELS
    return {"configOptions": [{"id": "model", "name": "Model", "type": "select", "currentValue": "small", "options": options}]}

def prompt(id, text):
    word = text.split()[0]
    if word == "fail":
        refuse(id, -32602)
    elif word == "wait" and logged(json.dumps(text)) == 1:
        update("tool_call", toolCallId=text, title="Wait", status="in_progress")
    elif word == "ask":
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in text.split()[1:]]
        send(id="ask", method="session/request_permission",
             params={"sessionId": SESSION, "toolCall": {"toolCallId": "asked"}, "options": options})
    elif word == "work":
        say("A thought", "agent_thought_chunk")
        update("tool_call", toolCallId="closed", title="Read", kind="read", status="pending", rawInput={"path": "a"})
        update("tool_call_update", toolCallId="closed", status="in_progress", rawOutput="half")
        update("tool_call_update", toolCallId="closed", status="failed", rawOutput="read " + TOKEN)
        update("tool_call", toolCallId="open", title="Edit", kind="edit", status="pending")
        say("naïve " + TOKEN[:9])
        say(TOKEN[9:] + " 東京")
        end_turn(id)
    else:
        say("Did: " + text)
        end_turn(id)

keys = sorted(name for name in os.environ if name.startswith(("OH_SESSION_API_KEYS", "OH_SECRET_KEY")))
log("start", {"pid": os.getpid(), "token": TOKEN, "keys": keys})
print("A line that is no message", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    id, method, params = message.get("id"), message.get("method", "answer"), message.get("params", {})
    log(method, message.get("result", params))
    if QUIRK == "silent" or params.get("value") == "silent":
        continue
    if QUIRK == "exits":
        break
    if method == "initialize":
        name = "claude-agent-acp" if QUIRK == "known" else "scripted"
        send(id=id, result={"protocolVersion": 1, "agentCapabilities": CAPABILITIES,
                            "agentInfo": {"name": name, "version": "1.2.3"}})
    elif method == "session/new" and QUIRK == "locked":
        refuse(id, -32000)
    elif method in ("session/new", "session/load"):
        SESSION = params.get("sessionId", SESSION)
        send(id=id, result={"sessionId": SESSION, **models()})
    elif params.get("value") == "unknown":
        refuse(id, -32602)
    elif method == "session/prompt":
        turn = id
        prompt(id, params["prompt"][0]["text"])
    elif method == "session/cancel":
        end_turn(turn, "cancelled")
    elif method == "answer":
        end_turn(turn)
    else:
        send(id=id, result=models())
`;
