import json
from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from profkit.errors import DeviceError


class ListFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


ListFormatOption = Annotated[ListFormat, Option(case_sensitive=False, help="What to print.")]


def devices(format: ListFormatOption = ListFormat.TEXT) -> None:
    """List the attached phones, with their state and cores.

    \b
    Example:
      profkit devices --format json
    """
    from profkit.capture.adbserver import READY, AdbServer
    from profkit.capture.connect import connect
    from profkit.capture.hardware import describe_cores
    from profkit.cli.console import say, show
    from profkit.render.tables import Table, as_text

    entries: list[dict[str, Any]] = []
    rows = []
    for phone in AdbServer.from_environment().attached():
        entries.append(phone._asdict())
        try:
            info = connect(phone.serial).info
        except DeviceError as error:
            rows.append(
                [*phone, "", "", "", "", str(error) if phone.state == READY else phone.advice]
            )
            continue
        entries[-1] |= info.model_dump()
        rows.append([*phone, info.name, info.system, info.abis[0], describe_cores(info), ""])
    if format is ListFormat.JSON:
        show(json.dumps({"format": 1, "devices": entries}) + "\n")
    elif rows:
        headings = ["serial", "state", "model", "system", "abi", "cores", "to do"]
        show(as_text({}, [Table("Devices", headings, rows)], []))
    else:
        say("note", "no phone is attached. Plug one in with USB debugging on, or use `-d local`.")
