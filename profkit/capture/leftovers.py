"""What a recording that was cut short has left on a phone: processes, captures and files.

Whoever holds the lock knows that all of it is left over. A launch's captures go into the run that
they were meant for, which the launch names in a claim.
"""

import json
import socket
from contextlib import suppress
from pathlib import Path, PurePosixPath
from shlex import join, quote

from profkit.capture.device import ConnectionLostError, Device
from profkit.capture.lock import exclusive
from profkit.capture.supervisor import CLAIM, Outcome
from profkit.capture.transfer import pull_launch
from profkit.errors import DeviceError, InputError
from profkit.progress import Progress
from profkit.runs.folder import REPORT, SUMMARY, Run

RECONNECT_TIMEOUT = 10.0
_SURVEY_TIMEOUT = 180  # It may wait for a profiler to finish.

# Another host has two days to come back for its captures, and a cached file a month to be used.
_SURVEY = """
cd {home} || exit 0
find files runs -mindepth 1 -maxdepth 1 \\( -name '*.partial' -o -mmin +43200 \\
  -o -path 'runs/*' -mmin +2880 \\) -exec rm -rf {{}} +
set -- runs/*
[ -e "$1" ] || exit 0
for launch in {home}/runs/*/*/{claim}; do
  launch=${{launch%/*}}
  [ -e "$launch/supervise.sh" ] && sh "$launch/supervise.sh" "$launch" abandoned
done >/dev/null
pkill -KILL -f '{home}/runs/'
for folder; do
  claims=0
  for claim in "$folder"/*/{claim}; do
    [ -s "$claim" ] && claims=1 && echo "${{claim%/*}} $(cat "$claim")"
  done
  [ $claims = 1 ] || rm -rf "$folder"
done
"""


def claim_for(run: Run, launch_folder: str) -> str:
    return json.dumps([socket.gethostname(), str(run.path.absolute()), launch_folder])


def collect_leftovers(device: Device, progress: Progress) -> None:
    """The device must be locked."""
    if device.is_local:  # Each recording has a temporary folder of its own there.
        return
    script = _SURVEY.format(home=device.home, claim=CLAIM)
    seen, wanted = set(), set()
    for line in device.shell(script, _SURVEY_TIMEOUT).stdout.splitlines():
        name, _, claim = line.partition(" ")
        launch = PurePosixPath(device.home, name)
        seen.add(str(launch.parent))
        with suppress(ValueError):  # A claim that was cut short by a loss of power.
            host, path, folder = json.loads(claim)
            if host != socket.gethostname() or not _rescue(
                device, launch, Path(path), folder, progress
            ):
                wanted.add(str(launch.parent))
    if seen - wanted:
        device.shell(join(["rm", "-rf", *seen - wanted]))


def collect_after_fault(device: Device, progress: Progress) -> None:
    progress.step("Waiting for the device to come back")
    if device.comes_back(RECONNECT_TIMEOUT):
        with suppress(DeviceError), exclusive(device, RECONNECT_TIMEOUT, Progress()):
            return collect_leftovers(device, Progress())
    return progress.note(
        f"{device.serial} keeps its captures. The next recording from this host fetches them into "
        "the run, and so does `profkit doctor`."
    )


def _rescue(
    device: Device, launch: PurePosixPath, path: Path, folder: str, progress: Progress
) -> bool:
    """Returns whether the launch's files are of no more use."""
    try:
        run = Run.open(path)
    except InputError:
        return True  # The user has removed the run.
    except OSError:
        return False
    manifest = run.manifest
    # The claim comes from the device, so it is the run that must vouch for it.
    expected = run.next_launch_folder()
    if manifest.complete or manifest.work_folder != f"{launch.parent}/work" or folder != expected:
        return True
    try:
        pull_launch(device, f"{launch}/out", run, folder, progress)
        outcome = Outcome()
        outcome.add(device.shell(f"cat {quote(str(launch))}/stages").stdout)
        manifest.pid = manifest.pid or outcome.stages.get("started")
        run.save()
    except ConnectionLostError:
        raise
    except (DeviceError, OSError) as error:
        progress.note(f"cannot fetch what {path} had left on the device: {error}")
        return False
    for outdated in (REPORT, SUMMARY):
        (path / outdated).unlink(missing_ok=True)
    progress.note(
        f"fetched what {path} had left on the device; `profkit symbols apply` writes its page"
    )
    return True
