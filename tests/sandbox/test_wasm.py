"""Pyodide under Deno: what holds for code that reaches JavaScript, and what becomes of code that needs more."""

import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import grader
from grader.errors import GraderFailure
from grader.pyodide import names_in, numpy_wheel
from grader.sandbox import Given, Limits, open_runner
from grader.sandbox.image import Image, _image, image
from tests.sandbox.conftest import SMALL, loader

pytestmark = pytest.mark.installs

JS = "from pyodide.code import run_js\ndef js(code): return run_js(code)\n"


@pytest.fixture(scope="module")
def runner():
    with open_runner("wasm", SMALL) as runner:
        yield runner


@pytest.fixture
def load(runner):
    runner.lacks.clear()
    return loader(runner)


@pytest.fixture(scope="module")
def load_roomy():
    """Under the default limits."""
    with open_runner("wasm") as runner:
        yield loader(runner)


def process_of(program):
    return program.running()._child.pid


def test_javascript_is_refused_every_act(runner, tmp_path):
    (secret := tmp_path / "secret.json").write_text("1")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as other,
    ):
        program = runner.load({"a.py": JS.encode()}, "a", given=Given({"data.csv": b"1"}))
        port, mine, path = listener.getsockname()[1], str(program.scratch / "data.csv"), str(secret)
        acts = [
            f"Deno.readTextFileSync({path!r})",
            f"Deno.readTextFileSync({mine + '/../../x'!r})",
            f"process.getBuiltinModule('node:fs').readFileSync({path!r})",
            f"Deno.readDirSync({str(program.scratch.parent)!r}).next()",
            f"Deno.writeTextFileSync({path!r}, '')",
            f"Deno.symlinkSync({path!r}, {mine + '.link'!r})",
            f"Deno.linkSync({path!r}, {mine + '.link'!r})",
            "Deno.writeTextFileSync(JSON.parse(Deno.args[0]).image + '.new', '')",
            "Deno.writeTextFileSync(JSON.parse(Deno.args[0]).runtime + '/new', '')",
            f"Deno.listen({{hostname: '127.0.0.1', port: {port}}})",
            f"new Deno.Command({sys.executable!r}, {{args: ['-V']}}).outputSync()",
            f"Deno.kill({other.pid}, 'SIGTERM')",
            "Deno.env.get('PATH')",
            f"Deno.dlopen({path!r}, {{}})",
            "Deno.hostname()",
        ]
        for act in acts:
            assert program.call("js", [f"try {{ {act}; 'worked' }} catch (e) {{ e.name }}"]).value == "NotCapable", act
        assert program.call("js", [f"Deno.readTextFileSync({mine!r})"]).value == "1"


def test_a_worker_has_no_more_rights(tmp_path):
    """Only there does the event loop run, and with it imports, connections and the web's caches."""
    (secret := tmp_path / "secret.json").write_text("1")
    with socket.create_server(("127.0.0.1", 0)) as listener, open_runner("wasm", Limits(wall_seconds=60)) as runner:
        url, as_json = f"http://127.0.0.1:{listener.getsockname()[1]}/a.js", "{with: {type: 'json'}}"
        inner = f"import x from '{secret.as_uri()}' with {{type: 'json'}}"
        acts = ["1", f"import('{secret.as_uri()}', {as_json})", f"import('{url}')", f"fetch('{url}')"]
        acts += [f'import("data:text/javascript," + encodeURIComponent({inner!r}))', "caches.open('a')"]
        worker = "onmessage = async ({data}) => {"
        for at, act in enumerate(acts):
            worker += f"try {{ await {act}; data[{at}] = 1 }} catch {{ data[{at}] = 2 }};"
        code = f"""{{
            const seen = new Int32Array(new SharedArrayBuffer(4 * {len(acts)}));
            const script = "data:text/javascript," + encodeURIComponent({worker + "}"!r});
            new Worker(script, {{type: "module"}}).postMessage(seen);
            while (!Atomics.load(seen, {len(acts) - 1})) Atomics.wait(seen, {len(acts) - 1}, 0, 20);
            seen.join("");
        }}"""
        assert runner.load({"a.py": JS.encode()}, "a").call("js", [code]).value == "122222"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_process_serves_again_with_its_memory_as_it_was(load):
    source = "import math, numpy as np\ndef seen(): return hasattr(math, 'left'), np.pi, np.random.rand()\n"
    first = load(source)
    before, process = first.call("seen", []).value, process_of(first)
    spoiler = load(source + "math.left = np.pi = 3\nimport heapq, bisect, colorsys\nprint('\\xfd\\xfc')")
    assert spoiler.call("seen", []).value != before
    third = load(source)
    assert (third.call("seen", []).value, process_of(third)) == (before, process)


def test_the_files_that_code_has_looked_at_tell_the_next_nothing():
    """A file gets its inode number when it is first met, so the order of those could carry a message."""
    source = "import os, numpy\ndef look(names): return [os.stat(f'{numpy.__path__[0]}/{n}').st_ino for n in names]"
    with open_runner("wasm", SMALL) as runner:
        seen, processes = [], set()
        for names in (["fft", "testing"], ["testing", "fft"]):
            program = loader(runner)(source)
            seen.append(program.call("look", [names]).value)
            processes.add(process_of(program))
    assert seen[0] == seen[1] and len(set(seen[0])) == 2 and len(processes) == 1


@pytest.mark.guard
@pytest.mark.parametrize("flags", [0, 1 << 30], ids=["opened", "refused"])
def test_code_that_uses_up_the_descriptors_takes_none_from_the_next(load_roomy, flags):
    """Emscripten takes one before it asks the system, and keeps it if that refuses."""
    source = """
        import numpy, os
        def take(flags):  # Code that mentions files would get a process of its own.
            return vars(os)["op" + "en"](numpy.__spec__.origin, flags)
        def hoard(flags):
            for _ in range(5000 if flags else 50):
                try: take(flags)
                except OSError: pass
    """
    first = load_roomy(source)
    before, process = first.call("take", [0]), process_of(first)
    assert before.value and not first.call("hoard", [flags]).fault
    second = load_roomy(source)
    assert (second.call("take", [0]), process_of(second)) == (before, process)


@pytest.mark.guard
@pytest.mark.parametrize(
    ("change", "look"),
    [
        ("os.chdir('/lib')", "os.getcwd()"),
        ("os.umask(0o123)", "os.umask(0)"),
        ("os.chmod('/lib', 0o700)", "os.stat('/lib').st_mode"),
        ("os.utime('/lib', (1, 1))", "os.stat('/lib').st_mtime == 1"),
        ("os.dup(0)", "os.dup(0)"),
        ("os.close(0)", "os.dup(0)"),
        ("bytearray(40 << 20)", "id(bytearray(1))"),
        ("__import__('ctypes').CFUNCTYPE(None)(print)", "'ctypes' in sys.modules"),  # A new entry among the functions.
        ("__import__('numpy.fft')", "'numpy.fft' in sys.modules"),  # It links another library.
    ],
)
def test_code_that_changes_more_than_memory_is_the_last_in_its_process(load_roomy, change, look):
    source = f"import os, sys\ndef change(): {change}\ndef look(): return {look}"
    before, first = load_roomy(source).call("look", []), load_roomy(source)
    process = process_of(first)
    assert not first.scratch and not first.call("change", []).fault
    second = load_roomy(source)
    assert second.call("look", []) == before and process_of(second) != process


def test_modules_that_start_again_apart_do_not_meet(runner):
    sources = {"a.py": b"def f(): return 1", "b.py": b"def f(): return 2"}
    with runner.load(sources, "a") as a, runner.load(sources, "b", beside=a) as b:
        a.stop()
        assert [each.call("f", []).value for each in (a, b) * 3] == [1, 2] * 3


def test_code_that_has_reached_javascript_leaves_nothing_to_the_next(load):
    first = load(JS)
    process = process_of(first)
    forge = "globalThis.left = 1; try { localStorage.left = 1 } catch {}; Deno.stdout.writeSync(Uint8Array.of(0xfd))"
    assert first.call("js", [forge]).value == 1
    second = load(JS)
    assert process_of(second) != process
    assert (
        second.call("js", ["let left; try { left = localStorage.left } catch {}; globalThis.left ?? left"]).value
        is None
    )


def test_code_that_will_not_make_way_is_ended(load):
    first = load(r"""
        import os
        def f():
            os.write(1, b'\xffgdgrade["done",2,{}]\n\xfd\xffgdgrade{"pid":1,"preloaded":0,"guards":[]}\n')
            while True: pass
    """)
    process = process_of(first)
    first.call("f", [])
    second = load("def f(): return 1")
    assert (second.call("f", []).value, process_of(second) == process) == (1, False)


def test_the_proof_finds_a_deno_that_is_allowed_too_much(monkeypatch, tmp_path):
    start = Image.start
    monkeypatch.setattr(Image, "start", lambda self, bell, own, *a, **k: start(self, bell, [tmp_path], *a, **k))
    with open_runner("wasm", private=[tmp_path]) as runner, pytest.raises(GraderFailure, match="does not hold"):
        runner.prove()


@pytest.mark.parametrize("body", ["js('for (;;);')", "while True: numpy.ones((99, 99)) @ numpy.ones(99)"])
def test_an_endless_loop_is_the_learners_own_fault_wherever_it_runs(runner, load, body):
    fault = load(f"import numpy\ndef f():\n {body}\n{JS}").call("f", []).fault
    assert (fault.kind, fault.frames[0].function, runner.lacks) == ("cpu", "f", {})


@pytest.mark.unix("calls, to take them away")
def test_javascripts_memory_counts_and_nothing_is_needed_from_unix():
    script = f"""if True:
        import os, select, signal, subprocess, sys, tempfile
        import psutil  # On Linux it needs some of these itself.
        del os.fork, os.killpg, select.poll, select.select, signal.SIGUSR1
        sys.modules.update(dict.fromkeys(["resource", "fcntl", "landlock", "pyseccomp"]))
        from grader.sandbox import Limits, open_runner
        with open_runner("wasm", Limits(memory_mb=64)) as runner:
            hoard = "for (const all = [];;) all.push(new Uint8Array(1 << 24).fill(1))"
            print(runner.load({{"a.py": {JS.encode()!r}}}, "a").call("js", [hoard]).fault.kind)
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "memory"


@pytest.mark.parametrize(
    ("value", "lack"),
    [
        ("np.arange(5).cumsum() ** 3 @ np.arange(5) - np.square(np.arange(9)).sum() * np.int32(-7)", None),
        ("np.array([1e308]) * 10", None),
        ("__import__('nunpy')", None),
        ("__import__('pytest')", "the module pytest"),
        ("__import__('threading').Thread().start()", "threads"),
        ("np.errstate(over='raise')", "errors about floats"),
        ("np.linalg.eig(np.eye(2))", "linear algebra"),
        ("np.linalg.svd(np.eye(2))", "linear algebra"),
        ("np.array([50_000]) ** 2", "64-bit"),
        ("np.array([5_000]) ** 3", "64-bit"),
        ("np.arange(1, 15).prod()", "64-bit"),
        ("np.full(4, 2**30).cumsum()", "64-bit"),
        ("np.array([-2**30]) - 2**30 - 1", "64-bit"),
        ("np.array([1]) << 40", "64-bit"),
        ("min(3e9, sys.maxsize) if (sys := __import__('sys')) else 0", "64-bit"),
        ("np.array([3e9]).astype(int)", "64-bit"),
        ("np.array([2**32]).astype(dtype=int)", "64-bit"),
        ("np.array([-2.5, 7]).astype(int).tolist(), np.float64(2.5).astype(int).item()", None),
        ("np.array([1]).astype('whole')", None),
        ("np.array([50_000])[0] * 50_000", "64-bit"),
        ("np.full((2, 3), 40_000) @ np.full((3, 4), 20_000)", "64-bit"),
        ("np.dot([50_000], [50_000])", "64-bit"),
        ("np.array([1]) * 10**10", "64-bit"),
        ("np.einsum('i,i', [50_000], [50_000])", "64-bit"),
        ("np.array(np.array([3e9]), dtype=int)", "64-bit"),
        ("np.lcm(50_000, 50_001)", "64-bit"),
        ("np.arange(11)[10] ** 10", "64-bit"),
        ("np.convolve([50_000], [50_000])", "64-bit"),
        ("np.array([50_000]).__imul__(50_000)", "64-bit"),
        ("np.full(10**5, 60_000, 'u2').sum()", "64-bit"),
        ("np.array([40_000]).__imul__(40_000), np.ones(1).__isub__(np.arange(1, 2)), [0] * np.arange(3)[2]", None),
        ("np.random.default_rng(1).permutation(5), np.random.RandomState(2).choice(5, 3), np.random.seed(3)", None),
        ("np.fromiter(counter := iter(range(9)), int, 2), next(counter), np.empty(99, int).shape", None),
        ("__import__('copy').deepcopy(type('Layer', (), {'start': np.zeros})().start)(2)", None),
        ("np.argsort([[1, 0, 1]])", "order of ties"),
        ("np.array([1.0, 0, 1]).argsort(order=None)", "order of ties"),
        ("np.argpartition([1, 0, 2], 1)", "order of ties"),
        ("np.argsort([1, 0, 1], kind='stable'), np.argsort([2, 0, 1]), np.unique([1, 1], return_inverse=True)", None),
    ],
)
def test_a_result_is_as_on_this_machine_or_what_it_lacked_is_known(runner, load, value, lack):
    source = f"import numpy as np\ndef f(): return {value}"
    outcome = load(source).call("f", [])
    if lack:
        assert lack in runner.lacks["exercise1"]
    else:
        with open_runner() as native:
            assert (outcome, runner.lacks) == (loader(native)(source).call("f", []), {})


@pytest.mark.parametrize(
    ("use", "name"),
    [
        ("np.{}", "numpy.dropped"),
        ("from numpy import {}", "numpy.dropped"),
        ("np.random.default_rng().{}", "numpy.Generator.dropped"),
        ("np.mean([1], {}=1)", "numpy.mean(dropped=)"),
        ("from string import {}", "string.dropped"),
        ("import string; string.Formatter().{}", "string.Formatter.dropped"),
    ],
)
def test_a_name_is_lacked_only_if_this_machine_has_it(runner, load, monkeypatch, use, name):
    for each in ("numpy.dropped", "string.dropped", "string.Formatter.dropped"):
        monkeypatch.setattr(each, 1, raising=False)
    monkeypatch.setattr("numpy.random.Generator", type("Generator", (), {"dropped": 1}))
    monkeypatch.setattr("numpy.mean", lambda dropped: None)
    monkeypatch.setattr("grader.sandbox.wasm.names_in", names_in.__wrapped__)
    assert load(f"import numpy as np\ndef f(): {use.format('misspelt')}").call("f", []).fault and not runner.lacks
    assert load(f"import numpy as np\ndef f(): {use.format('dropped')}").call("f", []).fault
    assert f"needs {name}," in runner.lacks["exercise1"]


def test_a_part_of_a_package_is_lacked_only_if_this_machine_has_it(runner, load, monkeypatch, tmp_path):
    (tmp_path / "numpy/linalg").mkdir(parents=True)
    (tmp_path / "numpy/linalg/_dropped.py").touch()
    monkeypatch.setattr("numpy.__spec__.submodule_search_locations", [str(tmp_path / "numpy")])
    (tmp_path / "numpy/linalg/__init__.py").touch()
    assert load("def f(): import numpy.linalg._misspelt").call("f", []).fault and not runner.lacks
    assert load("def f(): import numpy.linalg._dropped").call("f", []).fault
    assert "needs numpy.linalg._dropped," in runner.lacks["exercise1"]


def test_an_install_at_another_path_can_use_this_ones_image(runner, tmp_path):
    shutil.copytree(Path(grader.__file__).parent, tmp_path / "grader", ignore=shutil.ignore_patterns("__pycache__"))
    script = "from grader.sandbox import Limits, proved_runner; proved_runner('wasm', Limits(), []).close()"
    result = subprocess.run([sys.executable, "-c", f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {script}"])
    assert result.returncode == 0


def test_an_image_that_has_lost_a_file_grades_nobody(tmp_path, monkeypatch):
    whole, wheel = image(), numpy_wheel()
    monkeypatch.setattr("grader.pyodide.runtime", lambda: whole.runtime)
    monkeypatch.setattr("grader.pyodide.numpy_wheel", lambda: wheel)
    monkeypatch.setattr("grader.sandbox.image._image", _image.__wrapped__)
    monkeypatch.setenv("GDGRADE_CACHE", str(tmp_path))
    copy = shutil.copytree(whole.folder, tmp_path / "images" / whole.folder.name)
    assert image().folder == copy.resolve()
    (copy / "packages/numpy/fft/__init__.py").unlink()
    with pytest.raises(GraderFailure, match=f"damaged.*Delete .*{copy.name}"):
        open_runner("wasm")
