import pytest

from tests.classroom.cohort import contents, roster
from tests.service.serving import enrolled, issued


def test_a_second_run_prints_the_same_tokens_and_those_of_new_students(gdgrade, hw):
    first = enrolled(hw, "ada", "bo")
    assert gdgrade("tokens", hw).stdout == f"student,token\nada,{first['ada']}\nbo,{first['bo']}\n"
    again = issued(hw, "--roster", roster(hw.parent / "late.csv", "cy"))
    assert first.items() < again.items()
    assert len(set(again.values())) == 3


def test_a_revoked_token_stays_revoked_until_it_is_renewed(gdgrade, hw):
    first = enrolled(hw, "ada", "bo")
    assert issued(hw, "ADA@example.edu", "--revoke") == {}
    assert issued(hw) == {"bo": first["bo"]}
    assert "revoked: ada" in gdgrade("tokens", hw).stderr
    renewed = issued(hw, "ada", "--renew")
    assert renewed["ada"] != first["ada"]
    assert issued(hw) == first | renewed


def test_staff_are_never_among_the_students_even_by_the_same_name(hw):
    students = enrolled(hw, "ada")
    staff = issued(hw, "ada", "--staff")
    assert staff["ada"] != students["ada"]
    assert (issued(hw), issued(hw, "--staff")) == (students, staff)


def test_no_file_and_no_handout_holds_a_token(gdgrade, hw, tmp_path):
    token = enrolled(hw, "ada")["ada"]
    assert gdgrade("generate", hw, "--roster", tmp_path / "roster.csv", "--out", tmp_path / "out").exit_code == 0
    assert not any(token.removeprefix("gdg_").encode() in data for data in contents(tmp_path).values())


@pytest.mark.parametrize(
    ("arguments", "way_on"),
    [
        ([], "--roster"),
        (["--staff"], "Name one"),
        (["--renew"], "with the names"),
        (["nobody"], "No one student"),
        (["typo", "--staff", "--revoke"], "none to revoke"),
    ],
)
def test_a_wrong_call_names_the_way_on(gdgrade, hw, arguments, way_on):
    result = gdgrade("tokens", hw, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert way_on in result.stderr
