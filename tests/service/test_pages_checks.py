"""Free checks are limited, and keep neither workers nor threads from hand-ins."""

from concurrent.futures import ThreadPoolExecutor, as_completed

from grader.service.checks import MOST_A_MINUTE
from tests.classroom.cohort import RIGHT_2, configure
from tests.service.serving import Server, enrolled
from tests.service.test_course import ASLEEP
from tests.service.test_forms import Session


def test_work_is_marked_while_more_checks_hang_than_there_are_workers_or_threads(hw):
    configure(hw, tables="[limits]\nwall_seconds = 600")
    tokens = enrolled(hw, "ann", "bob")
    with ThreadPoolExecutor(2 * MOST_A_MINUTE + 2) as senders, Server(hw, "--workers", 2) as server:
        for token in tokens.values():
            session, code = Session(server, token), ASLEEP["exercise2.py"]
            sent = [
                senders.submit(session.send_form, "/exercises/exercise2/check", code=code)
                for _ in range(MOST_A_MINUTE + 1)
            ]
            refused = next(as_completed(sent)).result()
            assert (refused.status_code, "checks a minute" in refused.text) == (429, True)
        assert server.graded(tokens["ann"], {"exercise2.py": RIGHT_2})["score"] == 10
        assert not any(each.done() and each.result() is not refused for each in sent)
        server.process.kill()
