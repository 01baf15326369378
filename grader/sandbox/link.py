"""A learner's module as an instructor's suite uses it: asking its process, and running callbacks for it."""

import linecache
import sys
import time
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any, NoReturn

from grader.sandbox import mocks
from grader.sandbox.child.ambience import Ambience
from grader.sandbox.child.codec import MAX_LINK_TEXT, Garbled, TooLarge, encode, parse, read_value
from grader.sandbox.child.kinds import checked
from grader.sandbox.child.objects import given_modules
from grader.sandbox.child.promises import MADE, WITHDRAWN
from grader.sandbox.child.wire import data_kind
from grader.sandbox.conversation import Conversation, Killed
from grader.sandbox.customs import Customs
from grader.sandbox.describing import Ended
from grader.sandbox.folders import NamedFiles
from grader.sandbox.handles import Handle, LearnerModule, about, copied, is_remote
from grader.sandbox.program import CannotCross, Crossing, Fault, Opaque, Plain, Program, Stopped, plain_words
from grader.sandbox.remote import RemoteProgram
from grader.sandbox.replies import Parcel
from grader.sandbox.stubs import Stub
from grader.sandbox.surroundings import Surroundings, share_figures
from grader.sandbox.transcript import Hearing, Recorder, Transcript, followed
from grader.sandbox.variables import Variables

_CALLS_KEPT = 50
_ASIDES = (tuple, str, tuple, tuple, str)


class Link:
    def __init__(self, program: RemoteProgram, stub: str, tree: Path | None) -> None:
        self.calls: list[Crossing] = []
        self.contacts = 0  # How often the learner's process has been asked anything.
        self.effort = 0  # Of its callbacks: how many shared values their messages have looked over for changes.
        self._given, self._tree = given_modules(program.given_files), tree and tree.resolve()
        self._stub = Stub(stub, self._given) if stub else None
        self.variables = Variables(self, self._stub)
        self._attach(program)
        self._recorder = Recorder()
        self._modules: dict[str, LearnerModule] = {}
        self._classes: dict[tuple[str, str], type] = {}
        self._earlier_classes: dict[tuple[str, str], type] = {}
        self._faults: dict[int, tuple[BaseException, Fault]] = {}
        self._changed: dict[int, tuple[Any, Any]] = {}  # Arguments that calls have changed, and copies from before.
        self._keywords: dict[str, Any] = {}  # The last number or text that was passed under each name.
        self._stop: Fault | None = None
        self._last_stop = Fault("crash", "", "This object of the student's has ended, with the test that made it.")
        self._conversation: Conversation | None = None
        self._wire = Customs(self, self._given, program.limits.data_bytes)
        self._ambience = Ambience()
        self._surroundings: Surroundings | None = None
        self._era = 0  # It ends when the learner's process withdraws its promises of what names mean.
        self._promise = ""  # What its last message said of them.
        self._turn = RLock()  # A test's threads take turns. A callback may ask in the middle of its caller's.
        self._is_copying = False
        self._warnings: list[tuple[type[Warning], str]] = []
        mocks.watch()
        self.module = self.module_named(program.module)
        if program.is_loaded:
            try:
                self._open(is_first=True)
            except Killed as killed:
                self._note_stop(killed.fault)

    def _attach(self, program: RemoteProgram) -> None:
        self._program, tree = program, self._tree
        self.folders = (str(tree), str(program.scratch)) if tree and program.scratch else None
        self._files = NamedFiles(tree, program.scratch, program.given_files) if tree and program.scratch else None
        if self._files:
            program.on_close.append(self._files.close)

    @property
    def transcript(self) -> Transcript | None:
        """All that has been said, unless the suite may have learnt more of the learner than that."""
        return None if self._files and self._files.is_used else self._recorder.transcript

    def end_opening(self) -> bool:
        """Whether the link can be moved from here: so far it has only looked names up, and the like."""
        mocks.watch()  # It could not find a patch among the objects that a fork inherits.
        return bool(self._recorder.transcript) and not self._recorder.has_calls

    @property
    def has_unasked(self) -> bool:
        """Whether the learner has answered something ahead that the suite has not gone on to ask."""
        return bool(self._recorder.unasked)

    def move_to(self, program: Program, hearing: Hearing) -> bool:
        """Ask another learner's process all that this one has been asked, unless a `hearing` has.

        If every answer is the same to the byte, this end is just as it would be had it begun with that learner, and
        it goes on with them. If not, it is of no further use.
        """
        assert self._recorder.transcript and isinstance(program, RemoteProgram)
        self._attach(program)
        heard = hearing if hearing.heard else followed(program, [self._recorder.transcript])
        if not (heard and self._recorder.carry_on(heard)):
            return False
        self._conversation = program.running()
        return True

    @property
    def has_ended(self) -> bool:
        return not self._program.is_loaded

    @property
    def is_busy(self) -> bool:
        """In the middle of a message, when the learner's process cannot be asked anything."""
        with self._turn:
            return self._wire.is_reading or self._is_copying

    def module_named(self, stem: str) -> ModuleType:
        if stem not in self._modules:
            module = self._modules[stem] = LearnerModule(stem)
            vars(module).update(__link__=self, __stem__=stem)
        return self._modules[stem]

    def share_surroundings(self, words: set[str], name: str) -> None:
        """Each costs time, so only those that the `words` of the suite speak of. `name` is its name for the module."""
        self._surroundings = Surroundings({f"exercises.{self._program.module}": name}, words)
        takes_axes = self._stub and self._stub.parameters & {"ax", "fig"}
        if "pyplot" in words and (takes_axes or words & {"gcf", "gca", "get_fignums"}):
            share_figures(self)

    def expect_files(self, names: Collection[str], own: Collection[str] | None) -> None:
        if self._files:
            self._files.expect(names, own)

    def name_of(self, handle: Any) -> str:
        return about(handle).name

    def take_stop(self) -> Fault | None:
        """The limit or crash, if any, since this was last asked. Ask after each test, which it also gives new time."""
        stop, self._stop = self._stop, None
        if self._conversation:
            self._conversation.begin_test()
        return stop

    def fault_of(self, error: BaseException) -> Fault | None:
        """If it came from the learner's code."""
        return error.fault if isinstance(error, Stopped) else self._faults.get(id(error), (None, None))[1]

    def holds(self, value: Any) -> bool:
        """Whether it stands for something in the learner's process."""
        return type(value) is LearnerModule or is_remote(value)

    def undo_changes(self) -> None:
        """Put back what calls have changed in their arguments, as far as those are arrays and containers."""
        while self._changed:
            live, before = self._changed.popitem()[1]
            with suppress(Exception):
                if isinstance(live, dict | set):
                    live.clear()
                    live.update(copied(before))
                elif not is_remote(live):
                    live[slice(None) if isinstance(live, list) else ...] = copied(before)

    def study(self, act: str, *details: object) -> tuple[Plain, str]:
        """As Program.study, with what the code printed."""
        crossing = Crossing(act, (), {})
        try:
            text = self._cross("study", (self._program.module, encode([act, details])), crossing)
            return read_value(parse(text)[0], Opaque), crossing.printed
        except (Exception, Stopped):
            return None, ""

    # What handles ask.

    def ask(self, verb: str, *values: Any) -> Any:
        return self._cross(verb, values, None)

    def attribute(self, owner: Any, name: str, promised: dict[str, tuple[int, Any]]) -> Any:
        """`promised` is the owner's own, so that a method lasts no longer than its object."""
        era, found = promised.get(name, (None, None))
        if era == self._era and self._conversation and not (self._conversation.closed or self.is_busy):
            self.contacts += 1
            return found
        del found
        promised.pop(name, None)
        found = self.ask("get", owner, name)
        if self._promise == MADE:
            promised[name] = self._era, found
        return found

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        crossing = Crossing(about(function).name, arguments, dict(keywords))
        if self._files:
            self._files.hand_over((*arguments, *keywords.values()))
        if self._surroundings:
            self._surroundings.look_for_a_move()
        self._program.open_up()
        self._keywords.update((name, each) for name, each in keywords.items() if type(each) in (float, int, str))
        try:
            crossing.value = self._cross("call", (function, keywords or None, *arguments), crossing)
        except BaseException as error:
            crossing.fault = self.fault_of(error)
            raise
        finally:
            if self._files:
                self._files.take_back()
            self.calls.append(crossing)
            del self.calls[:-_CALLS_KEPT]
        if type(crossing.value) is dict:
            self._restore_keywords(crossing.value)
        return crossing.value

    def _restore_keywords(self, result: dict[Any, Any]) -> None:
        """Numbers and texts cross as equal ones, but scikit-learn wants the very same from `get_params`."""
        for name, sent in self._keywords.items():
            if type(result.get(name)) is type(sent) and sent and result[name] == sent:  # Zeros may differ in sign.
                result[name] = sent

    def place_of(self, function: Any) -> tuple[str, int, str]:
        match self.ask("place", function):
            case [(str(file), int(line), str(name))] if file in self._program.sources and 0 < line < 2**31:
                return self.path_to(file), line, name
        return "<library>", 1, about(function).name

    def crosses_by_copy(self, value: Any) -> bool:
        """Unlike `pytest.approx` and `mock.ANY`, which must do their own comparing."""
        cls = type(value)
        return (
            value is None
            or isinstance(value, int | tuple | Enum)
            or bool(data_kind(cls))
            or self._wire.describer.is_shared(cls)
        )

    def is_in_suite(self, file: str) -> bool:
        return self.folders is not None and file.startswith(self.folders[0])

    def declares(self, name: str) -> bool:
        return self._stub is None or name in self._stub.classes

    def note_class(self, module: str, name: str, cls: type) -> None:
        if module.startswith("exercises.") and "<" not in name:
            self._classes.setdefault((module, name), cls)

    def earlier_class(self, module: str, name: str) -> type | None:
        """A class stays the same class for the suite when its process has been started again."""
        return self._earlier_classes.pop((module, name), None)

    def path_of(self, cls: type) -> tuple[str, str] | None:
        found = (home for home, each in self._classes.items() if each is cls)
        return next(((module.removeprefix("exercises."), name) for module, name in found), None)

    # The conversation.

    def _cross(self, verb: str, values: Sequence[Any], crossing: Crossing | None) -> Any:
        with self._turn:
            return self._cross_in_turn(verb, values, crossing)

    def _cross_in_turn(self, verb: str, values: Sequence[Any], crossing: Crossing | None) -> Any:
        if self.is_busy:
            raise Garbled
        self.contacts += 1
        try:
            if self._conversation is None or self._conversation.closed:
                self._open(is_first=False)
            conversation = self._conversation
            assert conversation
            with conversation.question():
                said, answer, fault = self._exchange(conversation, verb, values, crossing)
                while said == "call":
                    began, self.effort = time.monotonic(), self.effort + self._wire.watched
                    reply = self._called_back(*answer)
                    del answer
                    conversation.excuse_callback(time.monotonic() - began)
                    said, answer, fault = self._exchange(conversation, reply[0], reply[1:], crossing)
        except Killed as killed:
            if self._conversation and not self._conversation.closed:
                self._show(self._conversation.printed.decode(errors="replace"), "", crossing)
            self._stop_with(killed.fault)
        except Ended:
            self._stop_with(self._last_stop, kill=False)
        except (CannotCross, Stopped):
            raise
        except BaseException:  # Such as an alarm. Whatever the process says next would answer the wrong question.
            self._program.stop()
            raise
        warned, self._warnings = self._warnings, []
        for category, message in warned:
            warnings.warn(message, category, stacklevel=5)
        if said == "return":
            return answer[0]
        return self._raise(answer[0], fault)

    def _raise(self, error: Any, fault: Fault | None) -> NoReturn:
        assert fault
        if error is None:
            self._era += 1  # Its handles may have been ended.
            self._stop_with(fault, kill=False)
        if len(self._faults) > _CALLS_KEPT:
            del self._faults[next(iter(self._faults))]
        if error.__traceback__ is None or id(error) in self._faults:  # Else a callback raised it.
            self._faults[id(error)] = error, fault
        raise error

    def _called_back(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[str, Any]:
        try:
            if not self._wire.is_callback(function):
                raise RuntimeError("This function belongs to a test that has ended.")
            return "return", function(*arguments, **keywords)
        except (Stopped, CannotCross, KeyboardInterrupt):
            self._program.stop()  # It is waiting for an answer that will never come.
            raise
        except BaseException as error:
            return "raise", error

    def _open(self, is_first: bool) -> None:
        if not is_first:
            self._recorder.give_up()
        self._conversation = conversation = self._program.running()
        self._wire = Customs(self, self._given, self._program.limits.data_bytes)
        self._earlier_classes, self._era = dict(self._classes), self._era + 1
        self._forget_news(is_first)
        conversation.begin_link()
        declared = self._stub and sorted(self._stub.classes)
        with conversation.question():
            request = [0, "link", list(self._program.given_files), declared, self._program.limits.data_bytes]
            parcel = self._said(conversation, encode(request), [])
            self._received(parcel, None, adopts_news=is_first)
        if self._program.on_link:
            self._program.on_link(self)

    def _forget_news(self, is_first: bool = False) -> None:
        self._ambience = Ambience(other_is_new=is_first)
        if self._surroundings:
            self._surroundings.forget()

    def _exchange(
        self, conversation: Conversation, verb: str, values: Sequence[Any], crossing: Crossing | None
    ) -> tuple[str, list[Any], Fault | None]:
        if conversation.closed:  # While a callback ran, which then swallowed the news.
            raise Killed(self._last_stop, None)
        began = time.thread_time()
        patches = mocks.lifted_patches(self._wire.describer.is_shared)
        try:
            try:
                surroundings = self._surroundings and self._surroundings.news()
                news = () if verb == "study" else self._ambience.news()  # It is slow, and the next call brings it.
                asides = news, (*mocks.typed_input(), *patches.others), surroundings
                body, buffers = self._wire.write([asides if any(asides) else None, *values])
                if len(text := encode(body)) > 2 * MAX_LINK_TEXT:
                    raise TooLarge
            except (TooLarge, Exception) as error:
                self._forget_news()
                if verb in ("return", "raise"):
                    self._program.stop()
                if isinstance(error, Ended):
                    raise
                raise CannotCross(self._why_not(error)) from error
            parcel = self._said(conversation, f'["{verb}",{text},{encode(self._wire.sweep(keeps_new=True))}]', buffers)
            del buffers
            answer, errors, warned = self._received(parcel, crossing, adopts_news=True)
        finally:
            patches.swap()
        conversation.excuse_crossing(time.thread_time() - began)
        self._show(conversation.printed.decode(errors="replace"), errors, crossing)
        self._warnings += warned[: _CALLS_KEPT - len(self._warnings)]
        return parcel.verb, answer, parcel.fault

    def _said(self, conversation: Conversation, text: str, buffers: Sequence[memoryview]) -> Parcel:
        if self._program.scratch and self._program.scratch.name in text:
            self._recorder.give_up()
        return self._recorder.exchange(conversation, text, buffers)

    def _show(self, printed: str, errors: str, crossing: Crossing | None) -> None:
        if printed:
            sys.stdout.write(printed)
        if errors:
            sys.stderr.write(errors)
        if crossing and (printed or errors):
            crossing.printed = (crossing.printed + printed + errors)[: self._program.limits.output_chars + 1]

    def _received(self, parcel: Parcel, crossing: Crossing | None, adopts_news: bool) -> tuple[list[Any], str, Any]:
        try:
            if crossing and parcel.verb != "call" and len(parcel.body) > 1:
                self._note_changes(crossing, self._wire.changed_by(parcel.body))
            asides, *answer = self._wire.read(parcel.body, parcel.buffers, parcel.ended)
            news, errors, warned, logs, self._promise = checked(asides, _ASIDES) if asides else ((), "", (), (), "")
            self._era += self._promise == WITHDRAWN
            self._is_copying = True
            if self._surroundings:
                self._surroundings.log(checked(each, (str, int, str)) for each in logs)
            if adopts_news and news:
                self._ambience.adopt(news)
            match parcel.verb, answer:
                case ("return", [_]) | ("call", [_, tuple(), dict()]):
                    pass
                case ("raise", [error]) if parcel.fault:
                    if not (error is None or issubclass(type(error), BaseException)):
                        raise Garbled
                case _:
                    raise Garbled
            return (
                answer,
                errors,
                [(cls, text) for cls, text in warned if issubclass(cls, Warning) and type(text) is str],
            )
        except Exception as error:
            raise Killed(Fault("crash", "", plain_words("crash", self._program.limits)), None) from error
        finally:
            self._is_copying = False

    def _note_changes(self, crossing: Crossing, changed: set[int]) -> None:
        arguments: dict[Any, Any] = {**dict(enumerate(crossing.args)), **crossing.kwargs}
        crossing.changed = tuple(key for key, each in arguments.items() if not changed.isdisjoint(_ids_in(each)))
        self._is_copying = True
        try:
            for key in crossing.changed:
                live, arguments[key] = arguments[key], copied(arguments[key])
                if len(self._changed) < _CALLS_KEPT:
                    self._changed.setdefault(id(live), (live, arguments[key]))
        finally:
            self._is_copying = False
        crossing.args = tuple(arguments[position] for position in range(len(crossing.args)))
        crossing.kwargs = {name: arguments[name] for name in crossing.kwargs}

    def _why_not(self, error: BaseException) -> str:
        if isinstance(error, TooLarge):
            most = self._program.limits.data_bytes >> 20
            return f"A test gives the student's code more than {most} MB at once. Pass less, or the path of a file."
        return f"A test gives the student's code something that cannot be sent to its process: {error!r}."

    def _note_stop(self, fault: Fault, kill: bool = True) -> None:
        self._stop = self._stop or fault
        self._recorder.give_up()
        if kill:
            self._last_stop = fault
            self._program.stop()

    def _stop_with(self, fault: Fault, kill: bool = True) -> NoReturn:
        self._note_stop(fault, kill)
        raise Stopped(fault) from None

    def path_to(self, name: str) -> str:
        """Of a file of the learner's, at which `inspect` finds the text that was handed in."""
        self._recorder.give_up()
        file, text = str(Path(self._program.scratch or "", name)), self._program.sources.get(name, "")
        linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
        return file


def _ids_in(value: Any) -> Iterator[int]:
    seen, waiting = set(), [value]
    while waiting:
        value = waiting.pop()
        if type(value) not in (float, int, str) and id(value) not in seen and not issubclass(type(value), Handle):
            seen.add(id(value))
            yield id(value)
            if isinstance(value, Mapping):
                waiting += value.values()
            elif isinstance(value, list | tuple):
                waiting += value
