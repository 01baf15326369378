"""All that a link has said and heard. A suite cannot tell apart two learners who answer it alike, to the byte."""

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from grader.sandbox.conversation import Conversation, Killed
from grader.sandbox.program import Fault, Program
from grader.sandbox.remote import RemoteProgram
from grader.sandbox.replies import Parcel

_MOST_BYTES = 4 << 20


class Exchange(NamedTuple):
    question: str
    buffers: tuple[bytes, ...]
    answer: tuple[bytes, ...]  # The message, what was printed before it, and its buffers.


Transcript = Sequence[Exchange]


class Hearing(NamedTuple):
    """What a learner has answered to the questions of some transcripts, before any suite asked."""

    heard: Sequence[tuple[Exchange, Parcel]] = ()
    agreed: Transcript | None = None  # The one with which they agree from first to last.


class Recorder:
    """It is given up once the suite may have learnt something of the learner in another way."""

    def __init__(self) -> None:
        self.transcript: list[Exchange] | None = []
        self.has_calls = False
        self.unasked: deque[tuple[Exchange, Parcel]] = deque()  # Answered ahead. The suite must ask these next.
        self._room = _MOST_BYTES

    def carry_on(self, hearing: Hearing) -> bool:
        """With another learner, if they have answered all that is recorded in the same way."""
        recorded = self.transcript or []
        self.unasked += hearing.heard[len(recorded) :]
        return [exchange for exchange, _ in hearing.heard[: len(recorded)]] == recorded

    def give_up(self) -> None:
        self.transcript = None

    def exchange(self, conversation: Conversation, text: str, buffers: Sequence[memoryview]) -> Parcel:
        transcript, self.transcript = self.transcript, None  # It stays so if there is no answer.
        parcel = self._answered(conversation, text, buffers) if self.unasked else conversation.exchange(text, buffers)
        self.has_calls |= text.startswith('["call"') or parcel.verb == "call"
        self._room -= sum(each.nbytes for each in buffers)
        self._room -= sum(map(len, (text, conversation.said, conversation.printed, *parcel.buffers)))
        if transcript is not None and self._room >= 0:
            transcript.append(Exchange(text, tuple(map(bytes, buffers)), _as_heard(conversation, parcel)))
            self.transcript = transcript
        return parcel

    def _answered(self, conversation: Conversation, text: str, buffers: Sequence[memoryview]) -> Parcel:
        (question, given, (conversation.said, conversation.printed, *_)), parcel = self.unasked[0]
        if (question, given) != (text, tuple(map(bytes, buffers))):
            raise Killed(Fault("crash", "", "The suite has taken another way."), None)
        self.unasked.popleft()
        return parcel


def followed(program: Program, transcripts: Sequence[Transcript], allowance: float = 1) -> Hearing | None:
    """Asks their questions until the answers fit none. None if that passed so many times the limits on one call.

    It hears no question before it has answered those before it, since a question may hold an earlier right answer.
    """
    assert isinstance(program, RemoteProgram)
    heard: list[tuple[Exchange, Parcel]] = []
    # Code that is only slow is left to the suite, which has limits for each call.
    enough = time.monotonic() + allowance * program.limits.cpu_seconds / 2
    try:
        conversation = program.running()
        conversation.begin_link()
        with conversation.question(allowance):
            while transcripts and (step := len(heard)) < len(transcripts[0]):
                if allowance < 1 and time.monotonic() > enough:
                    transcripts = []
                    break
                question, buffers, _ = transcripts[0][step]
                parcel = conversation.exchange(question, [memoryview(each) for each in buffers])
                heard.append((exchange := Exchange(question, buffers, _as_heard(conversation, parcel)), parcel))
                transcripts = [each for each in transcripts if step < len(each) and each[step] == exchange]
    except Killed:
        return None
    conversation.begin_test()
    return Hearing(heard, transcripts[0] if transcripts else None)


def _as_heard(conversation: Conversation, parcel: Parcel) -> tuple[bytes, ...]:
    return tuple(map(bytes, (conversation.said, conversation.printed, *parcel.buffers)))
