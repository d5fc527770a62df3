"""A stored calibration, so that tests of a budget do not each need a quiet machine."""

import json
import os
import subprocess
import time


def store_calibration(tare, cache):
    """Calibrates into `cache` and returns the fit. A busy machine may need several attempts."""
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    command = [tare, "calibrate", "--json"]
    deadline = time.monotonic() + 300
    while True:
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, check=False
        )
        if result.returncode == 0 and (fit := json.loads(result.stdout))["kept"]:
            return fit
        assert "too busy" in " ".join(result.stderr.split()), result.stderr
        assert time.monotonic() < deadline, result.stderr
