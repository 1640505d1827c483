"""New processes without the seconds that each would spend on importing the libraries.

`python()` stands in for `sys.executable`, with `-m` or `-c`. It runs this file, which hands its
arguments, folder, environment and standard streams to a fork of one waiting process. That process
has imported the large libraries, and nothing of occamkit. Signals are passed on to the fork, and
it ends as any interpreter does. Tests of start-up itself need `sys.executable`.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import runpy
import select
import shlex
import signal
import socket
import sys

LIBRARIES = ("sklearn.pipeline", "matplotlib.figure", "jinja2", "typer", "fastapi", "uvicorn")
STREAMS = ("stdin", "stdout", "stderr")


@functools.cache
def python():
    # Imported here, since every launch reads this file.
    import shutil
    import subprocess
    import tempfile
    from pathlib import Path

    if sys.platform != "linux":
        return sys.executable
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    address, script = str(folder / "socket"), folder / "python"
    launch = shlex.join([sys.executable, "-I", "-S", __file__, address])
    script.write_text(f'#!/bin/sh\nexec {launch} "$@"\n')
    script.chmod(0o700)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    waiting = subprocess.Popen([sys.executable, "-P", __file__, address], **pipes)
    assert waiting.stdout.readline() == b"ready\n"
    # It ends when its input does.
    atexit.register(waiting.communicate)
    return str(script)


def dask_workers():
    """Return a context in which Dask's workers, and their replacements, are forks too."""
    import dask
    from distributed.utils import get_mp_context

    method = "forkserver" if sys.platform == "linux" else "spawn"
    settings = dask.config.set(
        {
            "distributed.worker.multiprocessing-method": method,
            # It samples every stack a hundred times a second.
            "distributed.worker.profile.enabled": False,
        }
    )
    get_mp_context().set_forkserver_preload(["distributed", "dask.dataframe", "sklearn.pipeline"])
    return settings


def launch(address, arguments):
    opened = [number for number, name in enumerate(STREAMS) if getattr(sys, name)]
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
        line.connect(address)
        job = [arguments, os.getcwd(), dict(os.environ), opened]
        socket.send_fds(line, [json.dumps(job).encode()], opened)
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, lambda number, _: line.send(bytes([number])))
        return int(line.recv(16))


def wait_for_a_launch(address):
    """Return a launch's connection, in a process of its own."""
    for name in LIBRARIES:
        importlib.import_module(name)
    # numba loads most of itself for its first function.
    importlib.import_module("numba").njit(lambda: 0)()
    gc.freeze()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        print("ready", flush=True)
        while listener in select.select([listener, sys.stdin], [], [])[0]:
            line = listener.accept()[0]
            if os.fork() == 0:
                return line
            line.close()
    sys.exit()


def supervise(line, pid, ended):
    """Pass on signals, kill the fork if its launcher dies, and report how it ended."""
    try:
        while ended not in select.select([line, ended], [], [])[0]:
            os.kill(pid, ord(line.recv(1) or bytes([signal.SIGKILL])))
        line.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def run(line):
    job, descriptors, *_ = socket.recv_fds(line, 2**20, len(STREAMS))
    # The pipe closes when the fork ends.
    ended, alive = os.pipe()
    if pid := os.fork():
        os.close(alive)
        supervise(line, pid, ended)
    line.close()
    arguments, folder, environment, opened = json.loads(job)
    for number, descriptor in zip(opened, descriptors, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    for number in {0, 1, 2} - set(opened):
        os.close(number)
        setattr(sys, STREAMS[number], None)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    # These two have read the waiting process's environment.
    sys.modules["tempfile"].tempdir = None
    sys.modules["numba"].config.reload_config()
    if arguments[0] != "-P":
        sys.path.insert(0, folder)
    flag, program, *rest = arguments[arguments[0] == "-P" :]
    sys.argv = [flag, *rest]
    if flag == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        exec(program, {"__name__": "__main__"})


if __name__ == "__main__":
    address, *arguments = sys.argv[1:]
    sys.exit(launch(address, arguments) if arguments else run(wait_for_a_launch(address)))
