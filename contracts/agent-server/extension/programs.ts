/** The two Python programs that the scenarios run beside the server. They use only the standard library. */

/** Lays out the packages of `packages.json`. It fills in the path of Python, and each archive's checksum. */
export const PACKER = `
import hashlib, io, json, os, pathlib, sys, tarfile

def pack(entries):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for entry in entries:
            content = entry.get("text", "").replace("PYTHON", sys.executable).encode()
            member = tarfile.TarInfo(entry["name"])
            member.size = len(content)
            member.mode = entry.get("mode", 0o755)
            if entry["name"].endswith("/"):
                member.type = tarfile.DIRTYPE
            if "link" in entry:
                member.type, member.linkname = tarfile.SYMTYPE, entry["link"]
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()

for name, package in json.load(open("packages.json")).items():
    folder = pathlib.Path(name)
    folder.mkdir()
    archive = package.get("archive", "")
    content = archive.encode() if isinstance(archive, str) else pack(archive)
    if content:
        (folder / "backend.tar.gz").write_bytes(content)
    for path, text in package["files"].items():
        text = text.replace("CHECKSUM", hashlib.sha256(content).hexdigest())
        (folder / path).write_text(text.replace("https:http:", "https:"))
    for path, target in package.get("links", {}).items():
        os.symlink(target, folder / path)
`;

/**
 * An extension's backend. It reports how it was started, echoes requests and messages, and misbehaves as `--mode` says.
 * Its health route answers as the file `health` in its package's source folder says.
 */
export const BACKEND = String.raw`#!PYTHON -IS
import base64, hashlib, http.server, json, os, pathlib, signal, sys, time

options = dict(argument[2:].split("=", 1) for argument in sys.argv[1:])
mode, source = options["mode"], pathlib.Path(options["source"])
requests = []

def report():
    starts = pathlib.Path(options["data"], "starts")
    starts.write_text(str(int(starts.read_text()) + 1) if starts.exists() else "1")
    variables = open("/proc/self/environ").read().split("\0")
    (source / "pid").write_text(str(os.getpid()))
    (source / "report").write_text(json.dumps({
        "pid": os.getpid(),
        "port": int(options["port"]),
        "starts": int(starts.read_text()),
        "edition": pathlib.Path(sys.argv[0]).with_name("edition").read_text(),
        "folder": os.getcwd(),
        "variables": sorted(line.split("=")[0] for line in variables if line),
        "homeInData": os.environ["HOME"].startswith(options["data"]) and os.path.isdir(os.environ["HOME"]),
        "programWritable": any(os.access(path, os.W_OK) for path in [sys.argv[0], *list(pathlib.Path(sys.argv[0]).parents)[:2]]),
    }))

def leave_helper(detached):
    if os.fork() > 0:
        return
    if detached:
        os.setsid()
    deadline = time.time() + 120
    while time.time() < deadline and not (source / "release").exists():
        time.sleep(0.05)
    os._exit(0)

def stop_politely(*_):
    (source / "goodbye").write_text("goodbye")
    os._exit(0)

class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", headers={}):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def described(self, body):
        headers = {name.lower(): value for name, value in self.headers.items()}
        echo = {"app": options["app"], "method": self.command, "path": self.path, "headers": headers, "body": body}
        return json.dumps({**echo, "earlier": requests[:-1]}).encode()

    def send_frame(self, kind, data):
        length = bytes([len(data)]) if len(data) < 126 else b"\x7e" + len(data).to_bytes(2, "big")
        self.wfile.write(bytes([0x80 | kind]) + length + data)

    def echo_frames(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        self.reply(101, headers={"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept})
        self.send_frame(1, self.described(""))
        self.close_connection = True
        while head := self.rfile.read(2):
            # The scenarios send only messages of under 126 bytes, whose length is in the head.
            kind, mask, masked = head[0] & 15, self.rfile.read(4), self.rfile.read(head[1] & 127)
            data = bytes(byte ^ mask[index % 4] for index, byte in enumerate(masked))
            if kind == 8 or data == b"hang up":
                return self.send_frame(8, (1000).to_bytes(2, "big"))
            self.send_frame(10 if kind == 9 else kind, data)

    def answer_probe(self):
        health = (source / "health").read_text() if (source / "health").exists() else "200"
        if health != "nonsense":
            return self.reply(int(health))
        self.wfile.write(b"nonsense\r\n")
        self.close_connection = True

    def handle_any(self):
        if self.path == "/is-up":
            return self.answer_probe()
        requests.append(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.startswith("/status-"):
            self.reply(int(self.path[-3:]), headers={"Location": "/elsewhere"})
        elif self.path == "/drop":
            self.close_connection = True
        elif self.path == "/mirror":
            self.reply(201, body, {"Content-Type": "image/png", "X-App": "mirror", "Set-Cookie": "planted=1"})
        elif "Sec-WebSocket-Key" in self.headers:
            self.echo_frames()
        else:
            self.reply(200, self.described(body.decode()), {"Content-Type": "application/json"})

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

signal.signal(signal.SIGTERM, signal.SIG_IGN if mode == "stubborn" else stop_politely)
report()
if mode in ("stubborn", "parent", "detaches"):
    leave_helper(mode == "detaches")
os.write(2, b"warning\n")
if mode == "crashes":
    sys.exit(3)
if mode == "floods":
    os.write(1, b"x" * 400_000 + b"end\n")
else:
    os.write(1, b"hello\n")
if mode == "silent":
    time.sleep(120)
else:
    http.server.ThreadingHTTPServer(("127.0.0.1", int(options["port"])), Handler).serve_forever()
`;
