"""An app as Android's package manager knows it: its APK, its activities, and who may look in."""

import re
import zipfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from shlex import join, quote

from profkit.capture.device import Device, explain
from profkit.capture.lock import note_undo
from profkit.capture.transfer import describe_file, push_files
from profkit.errors import DeviceError, InputError
from profkit.runs.manifest import PushedFile
from profkit.tools.progress import Progress

_PATIENCE = 600.0  # For compiling an app, and for copying a large model.
_LAUNCHER = ("-a", "android.intent.action.MAIN", "-c", "android.intent.category.LAUNCHER")
_INSTALL = "pm install -r -d -t"  # Replace, even by an older or test-only build.
_INSTALL_ADVICE = {
    "UPDATE_INCOMPATIBLE": "The installed copy has another signature; `adb uninstall` it first.",
    "NO_MATCHING_ABIS": "Build its native libraries for this device's ABI.",
    "INSUFFICIENT_STORAGE": "Free some space.",
    "USER_RESTRICTED": "Allow installing over USB in the developer options.",
}
_UNDO = 'mv -f "$0.profkit-kept" "$0"; rm "$0.profkit-new" && rm -f "$0"'
# An earlier undo may have come before the phone was unlocked, and failed. Since Android 14, an app
# may load some kinds of code only from read-only files.
_PLACE = (
    f"{{ {_UNDO}; }} 2>/dev/null; "
    'set -e; mkdir -p files; if [ -e "$0" ]; then mv "$0" "$0.profkit-kept"; '
    'else true >"$0.profkit-new"; fi; cat >"$0"; chmod 500 "$0"'
)


def libraries_in(apk: Path) -> list[str]:
    try:
        with zipfile.ZipFile(apk) as archive:
            return [name for name in archive.namelist() if name.startswith("lib/")]
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot use {apk} as an APK: {error}.") from error


class Package:
    def __init__(self, device: Device, name: str) -> None:
        self._device, self.name = device, name

    def install(self, apk: Path, folder: str, progress: Progress) -> PushedFile:
        """Unless the device has this very APK. `folder` is for it to pass through."""
        wanted = describe_file(apk, f"{folder}/app.apk")
        if (installed := self._installed()).get(wanted.sha256) is None:
            (wanted,) = push_files(self._device, {wanted.device: apk}, progress, may_link=False)
            progress.step(f"Installing {apk.name}")
            output = self._device.shell(f"{_INSTALL} -g {wanted.device} 2>&1", _PATIENCE)
            if "INSTALL_GRANT_RUNTIME_PERMISSIONS" in output.stdout:  # As on Xiaomi's phones.
                progress.note(
                    f"{self._device.serial} does not let adb grant permissions; if the app needs "
                    'one, turn on "USB debugging (Security settings)"'
                )
                output = self._device.shell(f"{_INSTALL} {wanted.device} 2>&1", _PATIENCE)
            if "Success" not in output.stdout:
                raise self._refusal(apk, output.stdout.strip())
            installed = self._installed()
        if wanted.sha256 not in installed:
            raise InputError(
                f"{apk} was installed, but it is not {self.name}. Give --app the APK's own package."
            )
        return wanted.model_copy(update={"device": installed[wanted.sha256]})

    def check_installed(self) -> None:
        if "package:" not in self._device.shell(f"pm path {self.name}").stdout:
            raise InputError(f"{self.name} is not installed on {self._device.serial}. Give --apk.")

    def component(self, activity: str) -> str:
        """What `am start -n` takes. Without an activity, that of the app's icon."""
        named = f"{self.name}/{activity if '.' in activity else f'.{activity}'}"
        intent = ["-n", named] if activity else [*_LAUNCHER, self.name]
        answer = self._device.shell(join(["pm", "resolve-activity", "--brief", *intent])).stdout
        if activity and "No activity found" not in answer:  # Android 8's pm cannot tell.
            return named
        if found := re.search(rf"^{re.escape(self.name)}/\S+", answer, re.MULTILINE):
            return found[0]
        raise InputError(
            f"{self.name} has no {f'activity {activity}' if activity else 'launcher activity'}. "
            "Give --activity a name from its manifest, such as .BenchmarkActivity."
        )

    def check_access(self, *, files: bool, sampling: bool) -> None:
        """To the app's own files, and to sample its process."""
        if not (files or sampling) or not (run_as := self.debugging_refusal):
            return
        if files:
            raise DeviceError(
                f"{self.name} is not debuggable, so its own files are out of reach. Add "
                'android:debuggable="true" to <application> in its manifest and build it as '
                "before, since a debug build's native code is not optimized. An app of your own "
                f"can use --push, and --until or a --result under /sdcard/Android/data/{self.name}."
                f"\n  {run_as}"
            )
        if refusal := self.profiling_refusal():
            raise DeviceError(
                f"{self.name} is neither debuggable nor profileable, so Android lets no profiler "
                'in. Add <profileable android:shell="true"/> to its manifest, install a debug '
                f"build, or only time it with `--profiler none`.\n  {run_as}\n  {refusal}"
            )

    @cached_property
    def debugging_refusal(self) -> str:
        """Empty if there is none."""
        output = self._device.shell(f"run-as {self.name} true")
        return output.complaint if output.status else ""

    def profiling_refusal(self) -> str:
        """Empty if there is none. With nothing to record, a simpleperf that is let in ends."""
        script = f'[ "$(id -u)" = 0 ] || simpleperf_app_runner {self.name} record'
        output = self._device.shell(script)
        # It "isn't" on Android 10 and 11, and later "is neither debuggable nor".
        refused = output.status == 127 or "profileable from shell" in output.stderr
        return output.complaint if refused else ""

    def place(self, files: Mapping[str, str]) -> None:
        """Copies from the shell's paths to the app's. What was there is back when the lock ends."""
        for target, source in files.items():
            undo, copy = (
                join(["run-as", self.name, "sh", "-c", script, target])
                for script in (_UNDO, _PLACE)
            )
            note_undo(self._device, undo)
            command = f"{copy} <{quote(source)}"
            self._device.run(command, f"place {target} in {self.name}", _PATIENCE)

    def _installed(self) -> dict[str, str]:
        """The path of its base APK, by hash."""
        paths = re.findall(r"^package:(.+)", self._device.shell(f"pm path {self.name}").stdout)
        hashes = (self._device.shell(f"sha256sum {quote(path)}", _PATIENCE) for path in paths)
        return {output.stdout[:64]: path for output, path in zip(hashes, paths, strict=True)}

    def _refusal(self, apk: Path, answer: str) -> DeviceError:
        reason = (
            found[0] if (found := re.search(r"Failure \[.*|.*Exception: .*", answer)) else answer
        )
        advice = next((text for code, text in _INSTALL_ADVICE.items() if code in reason), "")
        return DeviceError(
            f"cannot install {apk} on {self._device.serial}: "
            + (f"{reason}. {advice}" if advice else explain(reason, self._device))
        )
