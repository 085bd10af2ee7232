import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

routes = {}  # By the start of a path: the function that answers the server's request to that path.


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        answer = next((each for start, each in routes.items() if self.path.startswith(start)), None)
        try:
            answer(self) if answer else self.reply(404)
        except OSError:
            pass  # The server has hung up.

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def reply(self, status, body=b"", headers={"Content-Type": "application/json"}):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 100
provider = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=provider.serve_forever, daemon=True).start()
own["provider-url"] = f"http://127.0.0.1:{provider.server_port}"
