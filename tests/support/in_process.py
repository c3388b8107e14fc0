"""Running a command in this process, which spares the second that a new one takes to start."""

from typer.testing import CliRunner

from profkit.cli import app
from profkit.errors import ProfkitError


def invoke(*arguments, status=0):
    """Returns all that it printed, with the error that `main` would have."""
    done = CliRunner().invoke(app, list(map(str, arguments)))
    code, text = done.exit_code, done.output
    if isinstance(done.exception, ProfkitError):
        code, text = done.exception.exit_code, f"{text}error: {done.exception}"
    elif done.exception and not isinstance(done.exception, SystemExit):
        raise done.exception
    assert code == status, text
    return text
