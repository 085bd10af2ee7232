"""Goes into a copy of the server's install. Writes each line of the server's package to the log when it first runs."""

import os
import sys

PACKAGE = "/openhands/agent_server/"


def note_line(code, line):
    _, found, file = code.co_filename.partition(PACKAGE)
    if found:
        os.write(2, f"\nassay-reached {file} {line}\n".encode())
    return sys.monitoring.DISABLE


# A command that the server runs may use the same Python, and its output must stay as it is.
if "openhands.agent_server" in sys.orig_argv:
    sys.monitoring.use_tool_id(sys.monitoring.COVERAGE_ID, "assay")
    sys.monitoring.register_callback(sys.monitoring.COVERAGE_ID, sys.monitoring.events.LINE, note_line)
    sys.monitoring.set_events(sys.monitoring.COVERAGE_ID, sys.monitoring.events.LINE)
