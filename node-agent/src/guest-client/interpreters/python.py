"""A Jupyter kernel, and beside it in one process a client that speaks the protocol of guest/interpreter.go."""

import sys

# The debugger takes longer to load than the kernel does, and nothing here can attach to it.
sys.modules["debugpy"] = None

import asyncio
import functools
import importlib.util
import io
import json
import os
import random
import shutil
import site
import tempfile
import threading
import time
import traceback
from typing import Any, Callable

import zmq
from ipykernel.kernelapp import IPKernelApp
from IPython.core.formatters import BaseFormatter
from IPython.display import display
from jupyter_client.blocking import BlockingKernelClient
from traitlets.config import Config

CONTROL = 3
TABLE = "application/vnd.kilnbox.table+json"
CHART = "application/vnd.kilnbox.chart+json"
MAX_TEXT_CHARS = 16_000
FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "image/svg+xml": "svg",
    "application/pdf": "pdf",
    "application/json": "json",
    TABLE: "data",
    CHART: "chart",
}

succeeded = threading.Event()


def write(fd: int, text: str) -> None:
    rest = memoryview(text.encode(errors="replace"))
    while rest:
        rest = rest[os.write(fd, rest) :]


def report(event: dict[str, Any]) -> None:
    write(CONTROL, json.dumps(event) + "\n")


class ExtraFormatter(BaseFormatter):
    """For a format that the user didn't ask for, and that therefore never fails their cell."""

    def __init__(self, module: str, type_name: str, describe: Callable[[Any], Any]) -> None:
        super().__init__()
        self.module, self.type_name, self.describe = module, type_name, describe

    def __call__(self, value: Any) -> "str | None":
        try:
            found = isinstance(value, getattr(sys.modules[self.module], self.type_name)) and self.describe(value)
            return json.dumps(plain(found)) if found else None
        except Exception:
            return None


class AfterImport:
    """Changes a module as soon as it is first imported."""

    def __init__(self, changes: dict[str, Callable[[Any], None]]) -> None:
        self.changes = changes

    def find_spec(self, name: str, *_: Any) -> Any:
        change = self.changes.pop(name, None)
        spec = change and importlib.util.find_spec(name)
        if spec:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), change(module))
        return spec


def show_saved_images(module: Any) -> None:
    """E2B's clients expect a picture that is saved to be among the results. Matplotlib's are there already."""
    save = module.Image.save

    @functools.wraps(save)
    def save_and_show(image: Any, fp: Any, *arguments: Any, **options: Any) -> None:
        save(image, fp, *arguments, **options)
        by_matplotlib = sys._getframe(1).f_globals.get("__name__", "").startswith("matplotlib")
        if "E2B_SANDBOX" in os.environ and isinstance(fp, (str, os.PathLike)) and not by_matplotlib:
            display(image)

    module.Image.save = save_and_show


def allow_asyncio_run() -> None:
    """A script's asyncio.run() would refuse to start inside the kernel's own event loop, so that loop stands aside meanwhile."""
    run = asyncio.run

    @functools.wraps(run)
    def run_aside(*arguments: Any, **options: Any) -> Any:
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            return run(*arguments, **options)
        finally:
            asyncio._set_running_loop(outer)
            asyncio.set_event_loop(outer)

    asyncio.run = run_aside


def print_by_lines() -> None:
    """All that is printed goes to our own stdout and stderr, in whole lines where it can, and in order with what children print."""
    streams = [io.TextIOWrapper(open(fd, "wb", closefd=False), "utf-8", "replace", line_buffering=True, write_through=True) for fd in (1, 2)]
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__ = streams

    def flush_before_child(event: str, _: Any) -> None:
        if event in {"subprocess.Popen", "os.system", "os.fork", "os.posix_spawn"}:
            for stream in streams:
                stream.closed or stream.flush()

    sys.addaudithook(flush_before_child)


def find_user_packages() -> None:
    """Python looks there only if the folder was there when it started."""
    folder = site.getusersitepackages()
    if site.ENABLE_USER_SITE and folder not in sys.path and os.path.isdir(folder):
        sys.path.insert(min(sys.path.index(each) for each in site.getsitepackages() if each in sys.path), folder)


def adopt(variables: list[str]) -> None:
    for name, assigned, value in (variable.partition("=") for variable in variables):
        if not assigned:
            os.environ.pop(name, None)
            continue
        os.environ[name] = value
        # A kernel that was started ahead, or copied with its guest, has just learnt whose it is, and where it works.
        if name == "KILNBOX_SANDBOX_ID":
            reseed()
        if name == "KILNBOX_CWD" and os.path.isdir(value):
            os.chdir(value)


def reseed() -> None:
    random.seed()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()


def relay(message: dict[str, Any], cell: str | None) -> bool:
    """Passes on one message of the kernel's, and says whether it ended the cell."""
    kind, content = message["msg_type"], message["content"]
    if cell is None or message["parent_header"].get("msg_id") != cell:
        pass
    elif kind in ("execute_result", "display_data", "update_display_data"):
        bundle = {FORMATS[mime]: value for mime, value in content["data"].items() if mime in FORMATS}
        formats = {name: value if isinstance(value, str) and name != "json" else json.dumps(plain(value)) for name, value in bundle.items()}
        report({"result": {"main": kind == "execute_result", "formats": formats}})
    elif kind == "error":
        trace = "\n".join(content["traceback"])[-MAX_TEXT_CHARS:]
        report({"error": {"name": content["ename"], "value": content["evalue"][:MAX_TEXT_CHARS], "traceback": trace}})
    else:
        return kind == "status" and content["execution_state"] == "idle"
    return False


def serve(connection: dict[str, Any], folder: str) -> None:
    context = zmq.Context()
    # A full queue would drop messages, and among them the one that ends a cell.
    context.setsockopt(zmq.RCVHWM, 0)
    client = BlockingKernelClient(context=context)
    client.load_connection_info(connection)
    client.start_channels(stdin=False, hb=False, control=False)
    shell, iopub = client.shell_channel, client.iopub_channel
    # The kernel's first answers can go out before the subscription has reached it.
    while not iopub.msg_ready():
        client.kernel_info()
        shell.get_msg()
        time.sleep(0.01)
    shutil.rmtree(folder, ignore_errors=True)
    write(CONTROL, "\n")

    poller = zmq.Poller()
    for source in (CONTROL, shell.socket, iopub.socket):
        poller.register(source, zmq.POLLIN)
    pending, cell = b"", None
    while True:
        ready = dict(poller.poll())
        if shell.socket in ready:
            shell.get_msg()
        if iopub.socket in ready and relay(iopub.get_msg(), cell):
            # An interrupt that comes while the kernel reports another leaves no message. Only a cell's first error counts.
            if not succeeded.is_set():
                report({"error": {"name": "KeyboardInterrupt", "value": "", "traceback": ""}})
            cell = None
            write(CONTROL, "\n")
        if CONTROL in ready:
            pending += os.read(CONTROL, 1 << 20) or sys.exit()
        if pending.endswith(b"\0") and b"" in (fields := pending.split(b"\0"))[:-2]:
            *variables, _, code, pending = fields
            adopt([variable.decode() for variable in variables])
            find_user_packages()
            succeeded.clear()
            cell = client.execute(code.decode(), allow_stdin=False, stop_on_error=False)


def serve_or_die(connection: dict[str, Any], folder: str) -> None:
    try:
        serve(connection, folder)
    except Exception:
        write(2, traceback.format_exc())
    finally:
        os._exit(1)


def main() -> None:
    os.set_inheritable(CONTROL, False)
    folder = tempfile.mkdtemp(dir="/dev/shm")
    config = Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"colors": "NoColor"}})
    print_by_lines()
    settings = {"outstream_class": None, "transport": "ipc", "ip": f"{folder}/kernel", "connection_file": f"{folder}/kernel.json"}
    # IPython would otherwise leave a profile in the user's home.
    os.environ["IPYTHONDIR"] = folder
    app = IPKernelApp.instance(config=config, **settings)
    app.initialize([])
    del os.environ["IPYTHONDIR"]
    del sys.modules["debugpy"]

    formatters = app.shell.display_formatter.formatters
    formatters[TABLE] = ExtraFormatter("pandas", "DataFrame", table_of)
    formatters[CHART] = ExtraFormatter("matplotlib.figure", "Figure", chart_of)
    sys.meta_path.insert(0, AfterImport({"matplotlib.axes": remember_boxes, "PIL.Image": show_saved_images}))
    allow_asyncio_run()
    app.shell.events.register("post_run_cell", lambda result: result and result.success and succeeded.set())
    threading.Thread(target=serve_or_die, args=(app.get_connection_info(), folder), daemon=True).start()
    app.start()


main()
