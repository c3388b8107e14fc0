import typer

from profkit.cli.options import Serial
from profkit.errors import DeviceError

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def doctor(device: Serial = None) -> None:
    """Check this machine and the phone, and say how to fix what is wrong.

    Exits 3 if recording cannot work.

    \b
    Example:
      profkit doctor -d local
    """
    from profkit.capture.checks import Health, run_checks
    from profkit.measure.finishing import finish_rescued
    from profkit.render.tables import printable

    failed = False
    for check in run_checks(device, finish_rescued):
        mark = typer.style(f"{check.health:4}", _COLOURS[check.health], bold=True)
        typer.echo(f"{mark}  {check.subject:16} {printable(check.finding)}")
        failed |= check.health is Health.FAIL
    if failed:
        raise typer.Exit(DeviceError.exit_code)
