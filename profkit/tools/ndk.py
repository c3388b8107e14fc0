"""Finding the Android NDK on this host."""

import os
import re
from pathlib import Path

_NDK_VARIABLES = ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_NDK")
_SDK_VARIABLES = ("ANDROID_HOME", "ANDROID_SDK_ROOT")
_STUDIO_SDKS = ("Android/Sdk", "Library/Android/sdk", "AppData/Local/Android/Sdk")


def find_ndk() -> Path | None:
    """The NDK that a variable names, else the newest in the SDK."""
    named = [Path(os.environ[name]) for name in _NDK_VARIABLES if os.environ.get(name)]
    sdks = [Path(os.environ[name]) for name in _SDK_VARIABLES if os.environ.get(name)]
    sdks += [Path.home() / folder for folder in _STUDIO_SDKS]
    installed = [ndk for sdk in sdks for ndk in sdk.glob("ndk/*")]
    installed.sort(key=lambda ndk: [int(n) for n in re.findall(r"\d+", ndk.name)], reverse=True)
    return next((ndk for ndk in named + installed if ndk.is_dir()), None)


def find_in_ndk(pattern: str) -> Path | None:
    ndk = find_ndk()
    return min(ndk.glob(pattern), default=None) if ndk else None
