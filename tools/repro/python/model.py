import itertools
import json
import threading


class Model:
    """Plays the language model. A call gets the next reply of the script whose cue stands last in the call."""

    scripts = {}
    numbers = itertools.count()

    def script(self, cue, replies, otherwise=None):
        self.scripts[cue] = {"replies": fill(replies), "otherwise": fill(otherwise), "calls": []}
        self.scripts[cue]["released"] = threading.Semaphore(0)

    def release(self, cue):
        self.scripts[cue]["released"].release()

    def calls(self, cue, wait_for=0):
        calls = self.scripts[cue]["calls"]
        wait_until(lambda: len(calls) >= wait_for)
        return {"calls": list(calls)}

    def answer(self, handler):
        request = json.loads(handler.body)
        text = json.dumps([request["model"], request["messages"]], ensure_ascii=False)
        cue = max((cue for cue in self.scripts if cue in text), key=text.rfind, default=None)
        script = self.scripts.get(cue, {"replies": [], "otherwise": None, "calls": []})
        has_key = handler.headers.get("authorization") == "Bearer " + own["provider-key"]
        script["calls"].append({"authorized": has_key, "request": parsed(handler.body)})
        fitting = [reply for reply in script["replies"] if self.fits(reply.get("when", {}), request, text)]
        reply = fitting[0] if fitting else script["otherwise"]
        if not has_key or not reply:
            return handler.reply(400 if has_key else 401, {"error": {"message": "No reply is scripted for this request."}})
        if fitting:
            script["replies"].remove(reply)
        hold = script["released"].acquire if reply.get("held") else lambda: None
        if reply["kind"] != "stream" or not request.get("stream"):
            hold()
        if reply["kind"] == "error":
            return handler.reply(reply["status"], {"error": {"message": reply["message"], "code": reply.get("code")}})
        if reply["kind"] == "raw":
            return None if reply["body"] is None else handler.reply(200, reply["body"].encode())
        self.complete(handler, request, reply, hold)

    def fits(self, when, request, text):
        has_text = json.dumps(when.get("contains", ""), ensure_ascii=False)[1:-1] in text
        facts = {"model": request["model"], "hasTools": bool(request.get("tools"))}
        return has_text and all(when.get(name, fact) == fact for name, fact in facts.items())

    def complete(self, handler, request, reply, hold):
        number = next(self.numbers)
        pieces = reply.get("pieces", [reply["text"]] if "text" in reply else [])
        functions = [reply, *reply.get("more", [])] if reply["kind"] == "tool" else []
        functions = [{"name": each["name"], "arguments": each["arguments"]} for each in functions]
        calls = [{"index": n, "id": f"call_{number}_{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
        tokens = reply.get("usage", {"input": 1, "output": 1})
        usage = {"prompt_tokens": tokens["input"], "completion_tokens": tokens["output"], "total_tokens": sum(tokens.values())}
        head = {"id": f"chatcmpl-{number}", "created": 1, "model": request["model"]}
        end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        rest = {"role": "assistant", "reasoning_content": reply.get("reasoning"), "tool_calls": calls or None}
        if not request.get("stream"):
            message = {**rest, "content": "".join(pieces) if pieces else None}
            return handler.reply(200, {**head, "object": "chat.completion", "choices": [{**end, "message": message}], "usage": usage})

        handler.reply(200, b"", {"Content-Type": "text/event-stream"})
        send = lambda data: handler.wfile.write(f"data: {json.dumps(data)}\n\n".encode())
        head["object"] = "chat.completion.chunk"
        for delta in [*({"role": "assistant", "content": piece} for piece in pieces), rest]:
            send({**head, "choices": [{"index": 0, "delta": delta}]})
        if reply["kind"] == "stream":
            hold()
        if reply.get("end", "stop") != "stop":
            return send({"error": {"message": "overloaded", "type": "server_error", "code": None}})
        send({**head, "choices": [{**end, "delta": {}}], "usage": usage})
        handler.wfile.write(b"data: [DONE]\n\n")


model = Model()
routes["/v1/chat/completions"] = model.answer
