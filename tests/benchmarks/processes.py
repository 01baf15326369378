"""Running and timing whole processes."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections import namedtuple
from pathlib import Path

ENVIRONMENTS = Path(os.environ.get("PEERS_DIR") or Path(tempfile.gettempdir(), "gdgrade-peers")).resolve()
WORKERS = len(os.sched_getaffinity(0))

Job = namedtuple("Job", "argv cwd env", defaults=[{}])
Result = namedtuple("Result", "wall cpu code out")


def run(job, limit=600):
    """Run one job: wall time, CPU time (with the descendants it waited for), exit code and output."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST"))}
    env.update(OPENBLAS_NUM_THREADS="1", NO_COLOR="1", **job.env)
    with tempfile.TemporaryFile() as out:
        start = time.perf_counter()
        proc = subprocess.Popen(
            [str(a) for a in job.argv],
            cwd=job.cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=out,
            start_new_session=True,
        )
        timer = threading.Timer(limit, os.killpg, (proc.pid, signal.SIGKILL))
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(proc.pid, 0)
        wall = time.perf_counter() - start
        timer.cancel()
        proc.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        return Result(wall, usage.ru_utime + usage.ru_stime, proc.returncode, out.read().decode(errors="replace"))
