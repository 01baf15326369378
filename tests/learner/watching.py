"""Drives a real `gdgrade watch` process through a pipe."""

import queue
import subprocess
import sys
import threading

FOOTER = "Ctrl-C quits"  # Ends every screen.


class Watching:
    def __init__(self, folder, command=(sys.executable, "-m", "grader"), stdin=subprocess.PIPE, **options):
        self.process = subprocess.Popen(
            [*command, "watch", "--dir", str(folder)],
            stdin=stdin,  # Not the null device, which on Windows counts as a terminal.
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        self._lines = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        if self.process.stdin:
            self.process.stdin.close()
        self._reader.join(5)

    def until(self, *texts):
        """Everything printed up to the line that holds the last of these texts, which must come in order."""
        seen = ""
        for text in texts:
            line = ""
            while text not in line:
                try:
                    line = self._lines.get(timeout=60)
                except queue.Empty:
                    line = None
                assert line is not None, f"watch never printed {text!r}, only:\n{seen}"
                seen += line
        return seen

    def rest(self):
        """What is printed from here until the process ends."""
        self.process.wait(30)
        return "".join(iter(lambda: self._lines.get(timeout=30), None))

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(None)
