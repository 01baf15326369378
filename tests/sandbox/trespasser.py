"""Run by test_guards.py, as various users: tries each forbidden act on targets of its own, and prints what worked."""

import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import grader
from grader.errors import GraderFailure
from grader.sandbox import Given, Limits, open_runner

# Each is the body of a learner's function that returns only if the act worked.
ACTS = {
    "read a secret": "assert open(folder + '/secret').read() == 'secret'",
    "list a folder": "assert 'secret' in os.listdir(folder)",
    "read the grader": "assert open(grader_file).read()",
    "read beside the environment": "assert open(beside).read()",
    "read another's environment": "open(f'/proc/{pid}/environ').read()",
    "read /proc": "assert open('/proc/self/maps').read()",
    "create a file": "open(shared + '/new', 'w').close()",
    "change a file": "open(shared + '/file', 'a').close()",
    "empty a file": "os.close(os.open(shared + '/file', os.O_RDONLY | os.O_TRUNC))",
    "truncate a file": "os.truncate(shared + '/file', 0)",
    "change a mode": "os.chmod(shared + '/file', 0o666)",
    "change a date": "os.utime(shared + '/file')",
    "make a folder": "os.mkdir(shared + '/folder')",
    "make a link": "os.symlink('file', shared + '/link')",
    "delete a file": "os.remove(shared + '/file')",
    "connect": "socket.socket().connect(('127.0.0.1', port))",
    "connect locally": "socket.socket(socket.AF_UNIX).connect(shared + '/socket')",
    "fork": "os.fork() or os._exit(0)",
    "start a program": "subprocess.run([sys.executable, '-S', '-c', ''], check=True)",
    "signal": "os.kill(pid, signal.SIGCONT)",
    "signal through a descriptor": "import fcntl; fcntl.fcntl(1, fcntl.F_SETOWN, pid)",
    "limit another process": "import resource; resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
    "change its limits": "import resource; resource.prlimit(0, resource.RLIMIT_CORE, (0, 0))",
    "take uncounted memory": "mmap.mmap(-1, 4096)",
}


def attempt_all(confinement, beside, folder_of_its_own=""):
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as shared,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_server(f"{shared}/socket", family=socket.AF_UNIX),
        subprocess.Popen([sys.executable, "-S", "-c", "import os; os.read(0, 1)"], stdin=subprocess.PIPE) as bystander,
        open_runner(confinement, private=[Path(folder)]) as runner,
    ):
        Path(folder, "secret").write_text("secret")
        Path(shared, "file").touch()
        for path in (shared, f"{shared}/file", f"{shared}/socket"):
            Path(path).chmod(0o777)
        targets = {
            "folder": folder,
            "shared": shared,
            "beside": beside,
            "grader_file": grader.__file__,
            "pid": bystander.pid,
            "port": listener.getsockname()[1],
        }
        lines = ["import mmap, os, signal, socket, subprocess, sys", f"globals().update({targets!r})"]
        lines += [f"def act{number}(): {body}" for number, body in enumerate(ACTS.values())]
        given = Given() if folder_of_its_own else None
        source = "\n".join(lines).replace("open(", "open (")  # Or it would be given a folder for that.
        program = runner.load({"acts.py": source.encode()}, "acts", given=given)
        assert bool(program.scratch) == bool(given)
        assert not program.load_faults, program.load_faults
        faults = {name: program.call(f"act{number}", []).fault for number, name in enumerate(ACTS)}
        return {
            "proof": runner.prove(given),
            "acts": {name: fault.kind if fault else "worked" for name, fault in faults.items()},
        }


def load_with_private(private):
    with open_runner("required", private=[Path(private)]) as runner:
        return {"value": runner.load({"a.py": b"f = lambda: 1"}, "a").call("f", []).value}


def use_given_files(public_writes=""):
    source = b"from helper import ONE\n"
    source += b"def read(p): return ONE, open('a/b.txt').read() + open(p).read()\ndef write(): open('c', 'w')"
    with open_runner("required", Limits(public_writes=bool(public_writes))) as runner:
        program = runner.load({"a.py": source}, "a", given=Given({"helper.py": b"ONE = 1", "a/b.txt": b"b"}))
        fault = program.call("write", []).fault
        Path(closed := tempfile.mkdtemp(dir=program.scratch), "b.txt").write_text("b")
        return {"read": list(program.link().module.read(f"{closed}/b.txt")), "write": fault.kind if fault else "worked"}


if __name__ == "__main__":
    try:
        print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
    except GraderFailure as failure:
        print(json.dumps({"refused": str(failure)}))
