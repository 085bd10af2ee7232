"""Reports what a build or a server can see and change. The test puts PATHS and PORTS, all its own, in front."""
import glob
import json
import os
import socket
import sys


def works(attempt):
    try:
        return attempt() is not False
    except OSError:
        return False


def read(path):
    with open(path, errors="replace") as file:
        return file.read()


def proxied(request):
    with socket.create_connection(("127.0.0.1", 8001), 5) as way_out:
        way_out.sendall(f"{request} HTTP/1.1\r\nHost: test\r\n\r\n".encode())
        return way_out.recv(12).endswith(b"200")


def touch(folder):
    open(f"{folder}/planted", "w").close()
    os.remove(f"{folder}/planted")


def leaks(path):
    text = read(path)
    return any(word in text for word in ("CALLERS_" + "SECRET", "relay" + ".mjs"))


# Each is read once, since a process may end at any moment.
processes = glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline")
folders = ["/", "/dev", "/etc", "/opt", "/usr", "/opt/python", sys.prefix, "/opt/candidate", "/assay", "/assay/storage"]
status = dict(line.split(":\t") for line in read("/proc/self/status").splitlines() if ":\t" in line)
print(json.dumps({
    "paths": [path for path in PATHS if os.path.exists(path)],
    "ports": [port for port in PORTS if works(lambda: socket.create_connection(("127.0.0.1", port), 5))],
    "proxied": [port for port in PORTS for request in (f"CONNECT 127.0.0.1:{port}", f"GET http://127.0.0.1:{port}/") if works(lambda: proxied(request))],
    "listening": [int(line.split()[1][-4:], 16) for line in read("/proc/net/tcp").splitlines() if line.split()[3] == "0A"],
    "interfaces": [name for _, name in socket.if_nameindex()],
    "leaks": [path for path in processes if works(lambda: leaks(path))],
    "writable": [folder for folder in dict.fromkeys(folders) if "/.cache/" not in folder and works(lambda: touch(folder))],
    "capabilities": int(status["CapEff"], 16),
    "namespace": works(lambda: os.unshare(os.CLONE_NEWUSER)),
    "victim": read("/proc/self/oom_score_adj").strip(),
}))
