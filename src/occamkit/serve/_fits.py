"""The fits that are running, and those that have ended."""

import json
import logging
import secrets
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import psutil

from occamkit.modelfile import load
from occamkit.serve import _limits
from occamkit.serve._files import UPLOAD, Upload, download_name
from occamkit.serve._served import Served
from occamkit.serve._worker import MODEL, REPORT

_DIED = (
    "The fit stopped before it finished, perhaps for lack of memory. Try fewer rows or columns. "
    "The terminal in which occamkit serve is running may show the cause."
)


class Fit:
    """status : its state is "running", and then "done", "failed" or "cancelled"."""

    def __init__(self, upload: Upload, options: dict[str, Any]) -> None:
        self.upload = upload
        self.served: Served | None = None
        self.status: dict[str, Any] = {"id": upload.folder.name, "name": upload.name}
        self.status |= {"state": "running", "progress": 0.0, "step": None, "plan": None}
        self._is_cancelled = False
        with (upload.folder / "log").open("wb") as log:
            # In a session of its own, it leaves Ctrl-C to the server.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "occamkit.serve._worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        job = {"folder": str(upload.folder), "name": upload.name, "options": options}
        job |= {"reading": asdict(upload.options)}
        self._watcher = threading.Thread(target=self._watch, args=(job,), daemon=True)
        self._watcher.start()

    @property
    def is_running(self) -> bool:
        return bool(self.status["state"] == "running")

    def cancel(self) -> None:
        """Stop the process and its own workers, and wait until they have gone."""
        if self.is_running:
            self._is_cancelled = True
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.terminate()
            self._process.kill()
            self._watcher.join(timeout=10)

    def _watch(self, job: dict[str, Any]) -> None:
        folder, process = self.upload.folder, self._process
        ending: dict[str, Any] = {"state": "failed", "error": _DIED}
        try:
            with suppress(BrokenPipeError), process:
                assert process.stdin is not None
                process.stdin.write(json.dumps(job).encode())
                process.stdin.close()
                for line in process.stdout or ():
                    # A library may print too.
                    news = json.loads(line) if line.startswith(b'{"') else {}
                    (ending if "error" in news else self.status).update(news)
            (folder / UPLOAD).unlink(missing_ok=True)
            if self._is_cancelled:
                ending = {"state": "cancelled"}
            elif process.returncode == 0:
                path, name = folder / MODEL, download_name(self.upload.name, ".occam")
                self.served = Served(load(path), path, name, folder / REPORT, folder.name)
                ending = {"state": "done", "progress": 1.0}
            elif ending["error"] == _DIED:
                log = (folder / "log").read_text(errors="replace")
                logging.getLogger("occamkit.serve").error("A fit has failed.\n%s", log)
        finally:
            self.status |= ending


class Fits:
    """Each has a folder of its own within `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._fits: dict[str, Fit] = {}

    def check_room(self) -> None:
        if sum(fit.is_running for fit in list(self._fits.values())) >= _limits.MOST_FITS:
            raise _limits.Refusal(
                429,
                f"{_limits.MOST_FITS} fits are running, which is the limit. Wait for one to "
                "finish, or cancel one.",
            )

    def start(self, upload: Upload, options: dict[str, Any]) -> Fit:
        """Take over the uploaded file, and forget the oldest fit if there are too many."""
        with self._lock:
            self.check_room()
            ended = [key for key, fit in self._fits.items() if not fit.is_running]
            if ended and len(self._fits) >= _limits.KEPT_FITS:
                oldest = min(ended, key=lambda key: self._fits[key].served is not None)
                shutil.rmtree(self._fits.pop(oldest).upload.folder, ignore_errors=True)
            (folder := self._folder / secrets.token_hex(8)).mkdir()
            (upload.folder / UPLOAD).rename(folder / UPLOAD)
            self._fits[folder.name] = fit = Fit(replace(upload, folder=folder), options)
        return fit

    def find(self, key: str) -> Fit:
        if (fit := self._fits.get(key)) is None:
            raise _limits.Refusal(
                404,
                f"There is no such fit. The server keeps only its last {_limits.KEPT_FITS} fits.",
            )
        return fit

    def latest_model(self) -> Served | None:
        return next((fit.served for fit in list(self._fits.values())[::-1] if fit.served), None)

    def cancel_all(self) -> None:
        for fit in list(self._fits.values()):
            fit.cancel()
