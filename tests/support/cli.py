"""Running profkit as a user does: in a process of its own."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "profkit"]


def profkit(*arguments, status=0, **options):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "profkit has a bug" not in done.stderr
    return done


def report_json(*arguments, **options):
    return json.loads(profkit("report", *arguments, "--format", "json", **options).stdout)


def warning_codes(report):
    return {warning["code"] for warning in report["warnings"]}
