"""Goes into a copy of the server's install. Writes each line of the server's package to the log, once in each second in which it runs."""

import os
import sys
import time

PACKAGE = "/openhands/agent_server/"
TOOL = sys.monitoring.COVERAGE_ID
last_seconds = {}


def watch_function(code, _offset):
    if PACKAGE in code.co_filename:
        sys.monitoring.set_local_events(TOOL, code, sys.monitoring.events.LINE)
    return sys.monitoring.DISABLE


def note_line(code, line):
    now = time.time()
    place = (code.co_filename, line)
    if last_seconds.get(place) != int(now):
        last_seconds[place] = int(now)
        file = code.co_filename.partition(PACKAGE)[2]
        os.write(2, f"\nassay-reached {file} {line} {int(now * 1000)}\n".encode())


# A command that the server runs may use the same Python, and its output must stay as it is.
if "openhands.agent_server" in sys.orig_argv:
    sys.monitoring.use_tool_id(TOOL, "assay")
    sys.monitoring.register_callback(TOOL, sys.monitoring.events.PY_START, watch_function)
    sys.monitoring.register_callback(TOOL, sys.monitoring.events.LINE, note_line)
    sys.monitoring.set_events(TOOL, sys.monitoring.events.PY_START)
