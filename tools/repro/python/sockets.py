import socket
import threading



class Connection:
    """Collects what the server sends on a socket or a stream."""

    def listen(self, status, frames):
        self.seen = {"status": status, "frames": [], "close": None}
        self.is_stalled = False
        threading.Thread(target=self.collect, args=[frames], daemon=True).start()

    def collect(self, frames):
        for frame in frames:
            if self.is_stalled:
                threading.Event().wait()
            self.seen["frames"].append(parsed(frame))

    def frames(self, wait_for=0):
        """Waits until that many frames have come, or no more come for two seconds."""
        count = -1
        while count < len(self.seen["frames"]) < wait_for:
            count = len(self.seen["frames"])
            wait_until(lambda: len(self.seen["frames"]) > count, 2)
        return {**self.seen, "frames": list(self.seen["frames"])}

    def stall(self):
        self.is_stalled = True


class Socket(Connection):
    def __init__(self, path, headers=HEADERS, protocols=None, any_status=False):
        from websockets import ConnectionClosed, InvalidStatus
        from websockets.sync.client import connect

        def messages():
            try:
                while True:
                    yield self.socket.recv()
            except ConnectionClosed as closed:
                self.seen["close"] = closed.rcvd.code if closed.rcvd else 1006

        address = f"ws://127.0.0.1:{server.port}{fill(path)}"
        options = {"max_size": None, "compression": None, "close_timeout": 0.2, "subprotocols": fill(protocols)}
        try:
            self.socket = connect(address, sock=socket.create_connection(("127.0.0.1", server.port)), additional_headers=fill(headers), **options)
            self.listen(101, messages())
        except InvalidStatus as refusal:
            self.socket = None
            self.listen(refusal.response.status_code, [])
            if not any_status:
                doubts.append(f"The socket {path} was refused.")

    def send(self, text):
        self.socket.send(fill(text))

    def close(self):
        if self.socket:
            threading.Thread(target=self.socket.close, daemon=True).start()


class Stream(Connection):
    def __init__(self, method, path, body=None, headers=HEADERS, any_status=False):
        self.response = server.send(method, path, body, headers)
        lines = (line.strip() for line in self.response if line.strip())
        self.listen(self.response.status, (line.removeprefix(b"data: ") for line in lines))
        if self.response.status >= 400 and not any_status:
            doubts.append(f"{method} {path} got {self.response.status}.")

    def close(self):
        self.stall()
