import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, TimeoutError
from pathlib import Path

WAIT = 30  # Seconds for a reply.
PATIENCE = 10  # Seconds for something that a server without the fault may never do.
EACH = object()  # In a path, stands for every item of a list.

storage = os.path.realpath(tempfile.mkdtemp(prefix="repro-"))
own = {"storage": storage, "session-key": "made-up-session-key", "provider-key": "made-up-model-key"}
own["storage-key"] = "made-up-storage-key"
names = {"data": "{{storage}}/server"}  # With `own`, what each {{placeholder}} stands for.
doubts = []  # Steps that went wrong, though they went well in the run that showed the fault.


class CannotTell(Exception):
    pass


def fill(value):
    if isinstance(value, dict):
        return {fill(key): fill(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [fill(item) for item in value]
    if isinstance(value, str):
        for values in (names, own):
            value = re.sub(r"\{\{([\w-]+)\}\}", lambda match: values.get(match[1], match[0]), value)
    return value


def received(data):
    """Bytes or text from the server, with this run's own values as placeholders again."""
    try:
        text = data if isinstance(data, str) else data.decode()
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    for name, value in own.items():
        text = text.replace(value, "{{" + name + "}}")
    return text


def parsed(data):
    try:
        return json.loads(received(data))
    except ValueError:
        return received(data)


def pick(value, *path):
    """What stands at the path, or None. With EACH in the path, a list of all that stands there."""
    found = [value]
    for key in path:
        lists = [each for each in found if isinstance(each, list)]
        if key is EACH:
            found = [item for each in lists for item in each]
        elif isinstance(key, int):
            found = [each[key] for each in lists if key < len(each)]
        else:
            found = [each[key] for each in found if isinstance(each, dict) and key in each]
    if EACH in path:
        return found
    return found[0] if found else None


def remember(name, value, word=None):
    """Lets later steps use what the server gave, or one word of it, as {{name}}."""
    words = [str(value)] if word is None else re.findall(r"[\w-]+", str(value), re.ASCII)[word:]
    if value is None or not words:
        raise CannotTell(f"The server did not give the {name} that later steps need.")
    names[name] = words[0]
    names[name + "-hex"] = words[0].replace("-", "")


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


def read(path, wait=False):
    file = Path(fill(path))
    if wait:
        wait_until(lambda: file.is_file() and file.stat().st_size > 0)
    return {"text": received(file.read_bytes()) if file.is_file() else None}


def write(path, text, first=0, count=1):
    """A * in the path matches a file that is there. {{n}} counts up."""
    for number in range(first, first + count):
        names["n"] = f"{number:05}"
        file = Path(fill(path))
        file = next(file.parent.glob(file.name)) if "*" in file.name else file
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(fill(text), encoding="utf-8")


class Server:
    process = None

    def start(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        names["port"] = str(self.port)
        basics = {"PATH": os.environ["PATH"], "HOME": "{{data}}", "TMPDIR": "{{storage}}/tmp", "LANG": "C.UTF-8"}
        environment = fill({**basics, "PYTHONDONTWRITEBYTECODE": "1", **ENVIRONMENT})
        for folder in (environment["HOME"], environment["TMPDIR"]):
            os.makedirs(folder, exist_ok=True)
        with open(f"{storage}/server.log", "ab") as log:
            output = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command = [sys.executable, *fill(ARGUMENTS)]
            self.process = subprocess.Popen(command, env=environment, cwd=storage, start_new_session=True, **output)
        is_ready = lambda: self.exchange("GET", READY_PATH, None, HEADERS)["status"] == 200
        wait_until(lambda: self.process.poll() is not None or is_ready(), 120)
        if not is_ready():
            last_words = Path(f"{storage}/server.log").read_text(errors="replace")[-500:]
            raise CannotTell(f"The server did not start with {sys.executable}. Its log ends: {last_words!a}")

    def kill(self):
        """Ends the server's process group, and on Linux all else that has this run's folder as its TMPDIR."""
        targets = [-self.process.pid] if self.process else []
        for file in Path("/proc").glob("[0-9]*/environ"):
            try:
                if f"TMPDIR={storage}/tmp".encode() in file.read_bytes().split(b"\0"):
                    targets.append(int(file.parent.name))
            except OSError:
                pass  # The process has ended, or is another user's.
        for target in targets:
            try:
                os.kill(target, signal.SIGKILL)
            except ProcessLookupError:
                pass
        if self.process:
            self.process.wait()
            self.process = None

    def send(self, method, path, body, headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=2 * WAIT)
        if isinstance(body, bytes):
            body = fill(body.decode("latin-1")).encode("latin-1")
        elif isinstance(body, str):
            body = fill(body).encode(errors="replace")
        elif body is not None:
            body, headers = json.dumps(fill(body)).encode(), {"Content-Type": "application/json", **headers}
        connection.request(method, fill(path), body, fill(headers))
        return connection.getresponse()

    def exchange(self, *request):
        try:
            response = self.send(*request)
            headers = {name.lower(): received(value) for name, value in response.getheaders()}
            headers["set-cookie"] = response.headers.get_all("set-cookie")
            return {"status": response.status, "headers": headers, "body": parsed(response.read())}
        except (OSError, http.client.HTTPException):
            return {"status": None}

    def begin(self, method, path, body=None, headers=HEADERS):
        """Sends a request, and goes on. `finish` gives the reply."""
        pending = Future()
        pending.name = f"{method} {path}"
        work = lambda: pending.set_result(self.exchange(method, path, body, headers))
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.02)  # So that the requests arrive in their order.
        return pending

    def finish(self, pending, any_status=False, seconds=WAIT):
        try:
            reply = pending.result(seconds)
        except TimeoutError:
            reply = {"status": None}
        if reply["status"] is None and seconds == WAIT:
            doubts.append(f"{pending.name} got no reply.")
        elif not any_status and reply["status"] >= 400:
            doubts.append(f"{pending.name} got {reply['status']}.")
        return reply

    def call(self, method, path, body=None, headers=HEADERS, any_status=False, seconds=WAIT):
        return self.finish(self.begin(method, path, body, headers), any_status, seconds)

    def poll(self, path, field, value, headers=HEADERS):
        wait_until(lambda: pick(self.exchange("GET", path, None, headers), "body", field) == value)
        return self.call("GET", path, None, headers)


server = Server()
