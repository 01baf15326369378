"""A real `gdgrade serve` process on a free port of loopback, for the tests and the benchmark."""

import csv
import json
import signal
import subprocess
import sys
import time
from copy import copy

import httpx
from click.testing import CliRunner

from grader.cli import main
from tests.classroom.cohort import roster

COMMAND = (sys.executable, "-m", "grader")


def issued(folder, *arguments):
    result = CliRunner().invoke(main, ["tokens", str(folder), *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return dict(list(csv.reader(result.stdout.splitlines()))[1:])


def enrolled(folder, *students):
    """Adds these students, and gives their tokens."""
    return issued(folder, *students, "--roster", roster(folder.parent / "roster.csv", *students))


def prepend(path, line):
    path.write_text(f"{line}\n{path.read_text()}")


def eventually(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return value


class Server:
    def __init__(self, folder, *options, command=COMMAND):
        self.folder, self._prefix = folder, ""
        self._arguments = [*command, "serve", folder, *options]
        self.log_file = folder.parent / f"{folder.name}.log"
        self.http = httpx.Client(
            timeout=90,
            trust_env=False,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        )
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.stop()

    def start(self, port=0):
        with self.log_file.open("a") as log:
            arguments = [*map(str, self._arguments), "--port", str(port)]
            self.process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log, text=True)
        greeting = self.process.stdout.readline()
        assert greeting, self.log_file.read_text()
        self.http.base_url = self.url = greeting.split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.stdout.close()
        return self.process.wait(60)

    def under(self, name):
        """The same server, for the API of one assignment of its course."""
        other = copy(self)
        other._prefix = f"/{name}"
        return other

    def log(self):
        """The lines that are complete by now."""
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]

    def post(self, token, files, key=None, **fields):
        headers = bearer(token) | ({"Idempotency-Key": key} if key else {})
        return self.http.post(f"{self._prefix}/api/submissions", json={"files": files, **fields}, headers=headers)

    def hand_in(self, token, files, **options):
        response = self.post(token, files, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def get(self, token, attempt, wait=0):
        return self.http.get(f"{self._prefix}/api/submissions/{attempt}", params={"wait": wait}, headers=bearer(token))

    def report(self, token, attempt):
        return eventually(lambda: self.get(token, attempt, wait=30).json()["report"])

    def graded(self, token, files, **options):
        return self.report(token, self.hand_in(token, files, **options))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
