"""Make sure that the browser tests have a Chromium: find one, or install one, or say how."""

import os
import shutil
import subprocess
import sys

from tests.lab.hosts import chromium


def _starts() -> bool:
    try:
        with chromium():
            return True
    except Exception as error:
        print(error, file=sys.stderr)
        return False


if not _starts():
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run("apt-get update -qq && apt-get install -y -qq chromium", shell=True)
    if not _starts():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"])
        sys.exit(0 if _starts() else 1)
