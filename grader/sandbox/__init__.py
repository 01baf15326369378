"""Running learner code in a process of its own, from which only plain data comes back."""

from grader.sandbox.program import Program
from grader.sandbox.results import Definition, Fault, FaultKind, Frame, Limits, Opaque, Outcome, Plain
from grader.sandbox.sandbox import Confinement, Sandbox

__all__ = [
    "Confinement",
    "Definition",
    "Fault",
    "FaultKind",
    "Frame",
    "Limits",
    "Opaque",
    "Outcome",
    "Plain",
    "Program",
    "Sandbox",
]
