"""The top-level command: it adds plugins' commands, and turns every failure into one line."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from typing import Any

import click

from score_audio.errors import ScoreAudioError
from score_audio.plugins import Offer, Plugins

# How other programs and a closing terminal cancel us. They would leave the unfinished stage's files behind.
ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    """These options count the same before and after the command's name."""
    if value:
        earlier = context.meta.get(option.name or "")
        context.meta[option.name or ""] = earlier + value if earlier else value


_REMEMBERED: dict[str, Any] = {"callback": _remember, "expose_value": False, "is_eager": True}
HOOKS = click.Option(["--hooks"], multiple=True, metavar="FILE", help="Load a Python file as a plugin.", **_REMEMBERED)
TRACEBACK = click.Option(["--traceback"], is_flag=True, help="Show where an error came from.", **_REMEMBERED)


def _with_common_options(command: click.Command) -> click.Command:
    """Every command takes these, a plugin's too."""
    taken = {parameter.name for parameter in command.params}
    command.params += [option for option in (HOOKS, TRACEBACK) if option.name not in taken]
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            _with_common_options(inner)
    return command


def hooks() -> tuple[str, ...]:
    """The files that --hooks names, to pass on to the API."""
    return tuple(click.get_current_context().meta.get("hooks", ()))


class Interrupted(click.ClickException):
    exit_code = 130


@contextmanager
def _one_line(context: click.Context) -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        command = (error.ctx or context).command_path
        raise click.UsageError(f"{error.format_message()} See '{command} --help'.") from None
    except KeyboardInterrupt:
        raise Interrupted("interrupted; finished stages are kept, so the same command carries on") from None
    except click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError:
        raise
    except Exception as error:
        if context.meta.get("traceback"):
            raise
        text = str(error) if isinstance(error, ScoreAudioError) else f"{error!r}; --traceback shows where"
        raise click.ClickException(" ".join(text.splitlines())) from error


class Main(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _one_line(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for ending in ENDINGS:
            if (usual := signal.getsignal(ending)) != signal.SIG_IGN:  # as under nohup
                signal.signal(ending, signal.default_int_handler)
                ctx.call_on_close(partial(signal.signal, ending, usual))
        if isinstance(sys.stdout, TextIOWrapper):  # not every file's name is valid Unicode, nor every pipe UTF-8
            sys.stdout.reconfigure(errors="backslashreplace")
        with _one_line(ctx):
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list({**self.commands, **self._offered(ctx)})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return _with_common_options(self.commands[cmd_name])
        offer = self._offered(ctx).get(cmd_name)
        return _with_common_options(offer.loaded) if offer else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List plugins' commands by their summaries, so that --help imports none of them."""
        rows = {name: command.get_short_help_str(80) for name, command in self.commands.items()}
        rows |= {name: offer.summary for name, offer in self._offered(ctx).items() if name not in rows}
        with formatter.section("Commands"):
            formatter.write_dl(list(rows.items()))

    @staticmethod
    def _offered(context: click.Context) -> dict[str, Offer]:
        return Plugins(context.meta.get("hooks", ())).offers["command"]
