"""A real PostgreSQL: the one at GDGRADE_TEST_POSTGRES, or else a scratch cluster that only a private socket reaches."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from sqlalchemy import make_url

from grader.classroom.assignment import GRADEBOOK, SETTINGS


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a database from which others may be created."""
    pytest.importorskip("psycopg", reason="the `postgres` extra is not installed")
    if url := os.environ.get("GDGRADE_TEST_POSTGRES"):
        yield url
        return
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed, and GDGRADE_TEST_POSTGRES names no server")
    user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as scratch:
        if user:
            shutil.chown(scratch, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=scratch, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=grader", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--log=log", f"--options=-k {scratch} -c listen_addresses='' -c fsync=off")
        try:
            yield f"postgresql://grader@/postgres?host={scratch}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty database."""
    name = f"gdgrade_test_{uuid.uuid4().hex}"
    administer(postgres_server, f"CREATE DATABASE {name}")
    yield make_url(postgres_server).set(database=name).render_as_string(hide_password=False)
    administer(postgres_server, f"DROP DATABASE {name} WITH (FORCE)")


def administer(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def move_to_postgres(folder, url):
    """For an assignment that has no students yet."""
    (folder / GRADEBOOK).unlink()
    (folder / SETTINGS).write_text(f'database = "{url}"\n' + (folder / SETTINGS).read_text())
