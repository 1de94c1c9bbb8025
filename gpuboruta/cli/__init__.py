"""The `gpuboruta` command. Each subcommand loads only when it runs, so that --help is quick."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from gpuboruta.cli.arguments import parse
from gpuboruta.cli.console import say, with_command_options

INTERRUPTED, BROKEN_PIPE = 130, 141  # As a shell reports SIGINT and SIGPIPE.


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    args = parse(sys.argv[1:] if argv is None else argv)
    try:
        with _process_settings():
            status = import_module(f"gpuboruta.cli.{args.subcommand}").run(args)
            sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        with suppress(OSError):  # After a hang-up there is no terminal to tell.
            say("\ngpuboruta: interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # As after `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except Exception as error:
        if args.debug or not _is_input_error(error):
            raise
        say(f"gpuboruta: error: {with_command_options(str(error)) or type(error).__name__}")
        return 1


@contextmanager
def _process_settings() -> Iterator[None]:
    """Warnings without source lines, any name printable, and a signal as tidy as Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with _stopping_on_signals(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
        yield


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """A signal that was ignored, as SIGHUP is under `nohup`, stays so."""
    is_main = threading.current_thread() is threading.main_thread()
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    caught = [number for number in known if is_main and signal.getsignal(number) != signal.SIG_IGN]

    def stop(*_: object) -> None:
        for number in caught:  # A closing terminal sends a second, which would cut the clean-up.
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in caught}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_input_error(error: Exception) -> bool:
    """Whether this is how the library refuses an input. Anything else is a fault of ours."""
    if isinstance(error, ValueError | TypeError | OSError | ImportError | MemoryError):
        return True
    device = sys.modules.get("gpuboruta.backend.device")  # If it is not loaded, it raised nothing.
    return device is not None and isinstance(error, device.DeviceError)
