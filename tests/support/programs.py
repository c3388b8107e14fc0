"""Building the native programs that tests record."""

import subprocess

from tests.support.needs import REPOSITORY, tool

PROGRAMS = REPOSITORY / "tests" / "programs"
TINY_MODEL = REPOSITORY / "examples" / "tiny_model" / "tiny_model.cc"
ARM64, ARM32, HOST = "aarch64-linux-gnu-", "arm-linux-gnueabihf-", ""


def run(*command, **options):
    command = [tool(str(command[0])), *map(str, command[1:])]
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def build(source, output, *flags, target=HOST):
    compiler = target + ("gcc" if source.suffix == ".c" else "g++")
    include = f"-I{REPOSITORY / 'profkit' / 'native'}"
    output.parent.mkdir(parents=True, exist_ok=True)
    run(compiler, "-O2", "-g", "-pthread", include, source, "-o", output, *flags)
    return output


def strip(binary, output, target=HOST):
    output.parent.mkdir(parents=True, exist_ok=True)
    run(f"{target}strip", binary, "-o", output)
    return output
