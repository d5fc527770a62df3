"""Runs the commands that set a test up."""

import subprocess


def must(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-10000:]
    return done.stdout
