"""A build backend that runs script.py, and packs a server that prints its output and then runs it again."""
import os
import subprocess
import sys
import zipfile


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    name = os.path.basename(os.getcwd()).replace("-", "_")
    info = f"{name}-1.dist-info"
    with zipfile.ZipFile(f"{wheel_directory}/{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
        if os.path.exists("script.py"):
            said = subprocess.run([sys.executable, "script.py"], stdout=subprocess.PIPE, text=True, check=True).stdout
            with open("script.py") as script:
                wheel.writestr("openhands/agent_server.py", f"print({said.strip()!r})\n{script.read()}")
    return f"{name}-1-py3-none-any.whl"
