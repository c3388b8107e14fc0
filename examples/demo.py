"""Build tiny_model and profile it on the attached phone, else here, else show the sample run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
SOURCE = REPOSITORY / "examples" / "tiny_model" / "tiny_model.cc"
PROFKIT = [sys.executable, "-m", "profkit"]
ANDROID_TRIPLES = {
    "arm64-v8a": "aarch64-linux-android24",
    "armeabi-v7a": "armv7a-linux-androideabi24",
    "x86_64": "x86_64-linux-android24",
}


class CannotRecordError(Exception):
    pass


def run(*command: object, what: str) -> None:
    if subprocess.run(list(map(str, command)), check=False).returncode:
        raise CannotRecordError(f"{what} failed")


def attached_phone() -> dict:
    listing = subprocess.run([*PROFKIT, "devices", "--format", "json"], capture_output=True)
    if listing.returncode:
        raise CannotRecordError(listing.stderr.decode().removeprefix("error: ").strip())
    wanted = os.environ.get("ANDROID_SERIAL")
    for phone in json.loads(listing.stdout)["devices"]:
        if "abis" in phone and wanted in (None, phone["serial"]):
            return phone
    raise CannotRecordError("none is attached and ready")


def compiler_for(phone: dict) -> list[object]:
    from profkit.tools.ndk import find_in_ndk

    if phone["libc"] != "bionic":  # The virtual phone.
        return ["aarch64-linux-gnu-g++"]
    if not (clang := find_in_ndk("toolchains/llvm/prebuilt/*/bin/clang++*")):
        raise CannotRecordError("building for it needs the NDK; set ANDROID_NDK_HOME")
    return [clang, f"--target={ANDROID_TRIPLES[phone['abis'][0]]}", "-static-libstdc++"]


def build_and_record(compiler: list, device: str, *arguments: str) -> None:
    if not shutil.which(compiler[0]):
        raise CannotRecordError(f"the compiler {compiler[0]} is not installed")
    binary = Path("build", "demo", "local" if device == "local" else "phone", "tiny_model")
    binary.parent.mkdir(parents=True, exist_ok=True)
    flags = ["-O2", "-g", "-std=c++17", "-pthread", "-Wl,--build-id"]
    run(
        *compiler,
        *flags,
        f"-I{REPOSITORY}/profkit/runtimes",
        SOURCE,
        "-o",
        binary,
        what="the build",
    )
    run(*PROFKIT, "record", "-d", device, "--", binary, *arguments, what="recording")


def on_phone() -> None:
    phone = attached_phone()
    smaller = [] if phone["libc"] == "bionic" else ["--size", "24", "--iterations", "10"]
    build_and_record(compiler_for(phone), phone["serial"], *smaller)


def on_this_machine() -> None:
    build_and_record([os.environ.get("CXX", "c++")], "local")


def main() -> None:
    for place, attempt in (("a phone", on_phone), ("this machine", on_this_machine)):
        try:
            return attempt()
        except CannotRecordError as reason:
            print(f"Not recording on {place}: {reason}", file=sys.stderr)
    print("Showing the sample run instead.", file=sys.stderr)
    sample = REPOSITORY / "traces" / "sample"
    return run(*PROFKIT, "report", sample, "-o", "build/demo/report.html", what="the report")


if __name__ == "__main__":
    main()
