"""Thin commands over the Python API. They import it only when they run, so help is instant."""

import signal
import sys
from collections.abc import Sequence

import typer

from harness.cli.commands import COMMANDS
from harness.exceptions import InputError, StorageError


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """Return the application. A command that is not in `arguments` is only listed."""
    app = typer.Typer(
        help="Which classifier is really best on your biomarker table, by how much, and why.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name, command in COMMANDS.items():
        if name in arguments:
            # Imported here so that `harness --help` does not load the settings.
            from harness.cli.options import SETTINGS_BY_COMMAND, add_setting_flags

            app.command(name)(add_setting_flags(command, SETTINGS_BY_COMMAND[name]))
        else:
            app.command(name, help=command.__doc__)(lambda: None)
    return app


def main() -> None:
    """Run a command. Exit with 0 if all went well, 1 if a part failed, and 2 on invalid input."""
    # SIGTERM then cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        build_app(sys.argv[1:])()
    except (InputError, StorageError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
