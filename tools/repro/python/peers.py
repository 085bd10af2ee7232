import base64
import json
import threading
import time


class Peers:
    """Plays the other services that the server calls, each at {{provider-url}}/sites/NAME."""

    visited = {}
    released = {}

    def serve(self, name, peer):
        self.release(name, 1000)  # The answers that an earlier peer of this name holds.
        self.released[name] = threading.Semaphore(0)
        self.visited.setdefault(name, [])
        peer = fill(peer)
        if peer["kind"] == "git":
            peer["folder"] = make_repository(peer["commits"])
        routes[f"/sites/{name}"] = lambda handler: self.answer(name, peer, handler)

    def release(self, name, count=1):
        if name in self.released:
            self.released[name].release(count)

    def visits(self, name, wait_for=0):
        wait_until(lambda: len(self.visited[name]) >= wait_for, 3)
        return {"visits": list(self.visited[name])}

    def answer(self, name, peer, handler):
        path, _, query = handler.path.removeprefix(f"/sites/{name}").partition("?")
        headers = {key.lower(): value for key, value in handler.headers.items()}
        if headers.get("authorization", "").startswith("Basic "):
            headers["authorization"] = "Basic " + base64.b64decode(headers["authorization"][6:]).decode()
        has_token = "token" in peer and peer["token"] in handler.path + json.dumps(headers)
        visit = {"method": handler.command, "path": path, "token": has_token, "headers": parsed(json.dumps(headers))}
        self.visited[name].append({**visit, "body": parsed(handler.body)})
        if "token" in peer and peer["token"] not in headers.get("authorization", ""):
            return handler.reply(401, b"", {"WWW-Authenticate": 'Basic realm="origin"' if peer["kind"] == "git" else "Bearer"})
        if peer["kind"] == "git":
            return serve_repository(handler, peer["folder"], path, query)
        if peer["kind"] == "mcp":
            return serve_tools(handler, peer["tools"], self.released[name])
        if peer["kind"] == "site":
            page = peer["pages"].get(path)
            return handler.reply(404 if page is None else 200, base64.b64decode(page or ""), {"Content-Type": "text/plain"})
        reply = peer["replies"].pop(0) if peer.get("replies") else peer.get("otherwise", {})
        if reply.get("held"):
            self.released[name].acquire()
        time.sleep(reply.get("delayMs", 0) / 1000)
        if not reply.get("drop"):
            handler.reply(reply.get("status", 200), reply.get("body", "").encode(), {})


peers = Peers()
