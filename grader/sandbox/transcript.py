"""All that a link has said and heard. A suite cannot tell apart two learners who answer it alike, to the byte."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.sandbox.conversation import Conversation, Killed
from grader.sandbox.program import Program
from grader.sandbox.remote import RemoteProgram
from grader.sandbox.replies import Parcel

_MOST_BYTES = 4 << 20


class Exchange(NamedTuple):
    question: str
    buffers: tuple[bytes, ...]
    answer: tuple[bytes, ...]  # The message, what was printed before it, and its buffers.


Transcript = Sequence[Exchange]


class Recorder:
    """It is given up once the suite may have learnt something of the learner in another way."""

    def __init__(self) -> None:
        self.transcript: list[Exchange] | None = []
        self.has_calls = False
        self._room = _MOST_BYTES

    def give_up(self) -> None:
        self.transcript = None

    def exchange(self, conversation: Conversation, text: str, buffers: Sequence[memoryview]) -> Parcel:
        transcript, self.transcript = self.transcript, None  # It stays so if there is no answer.
        parcel = conversation.exchange(text, buffers)
        self.has_calls |= text.startswith('["call"') or parcel.verb == "call"
        self._room -= sum(each.nbytes for each in buffers)
        self._room -= sum(map(len, (text, conversation.said, conversation.printed, *parcel.buffers)))
        if transcript is not None and self._room >= 0:
            transcript.append(Exchange(text, tuple(map(bytes, buffers)), _as_heard(conversation, parcel)))
            self.transcript = transcript
        return parcel


def followed(program: Program, transcripts: Sequence[Transcript], allowance: float = 1) -> Transcript | None:
    """The one with which the program agrees from first to last, within so many times the limits on one call.

    It hears no question before it has answered those before it, since a question may hold an earlier right answer.
    """
    assert isinstance(program, RemoteProgram)
    try:
        conversation = program.running()
        conversation.begin_link()
        with conversation.question(allowance):
            step = 0
            while transcripts and step < len(transcripts[0]):
                question, buffers, _ = transcripts[0][step]
                parcel = conversation.exchange(question, [memoryview(each) for each in buffers])
                exchange = Exchange(question, buffers, _as_heard(conversation, parcel))
                transcripts = [each for each in transcripts if step < len(each) and each[step] == exchange]
                step += 1
    except Killed:
        return None
    conversation.begin_test()
    return transcripts[0] if transcripts else None


def _as_heard(conversation: Conversation, parcel: Parcel) -> tuple[bytes, ...]:
    return tuple(map(bytes, (conversation.said, conversation.printed, *parcel.buffers)))
