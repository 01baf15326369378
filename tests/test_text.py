"""Users' files give the same text however they were saved."""

import ast
import codecs
import ntpath
import os
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.text import decode, from_here, parsed, source_text, typed

WESTERN = "²³–—×·÷½°±éèüßøñçÁÍ’“”…€\xa0"


def short_texts(symbols):
    """A few symbols in a line or two, which is where a guess by statistics goes wrong."""
    words = st.sampled_from(["dw = 2*mean(e*x)", "\n", "id,name\r\n1,Ann", "x", "# coding: koi8-r\n"])
    return st.lists(st.tuples(words, st.sampled_from(symbols)).map("".join), max_size=5).map("".join)


@given(short_texts(WESTERN + "−∑∂√ŷη₁李Дł"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    assert decode(text.encode(encoding)) == text


@given(short_texts(WESTERN))
def test_windows_1252_is_read(text):
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (codecs.BOM_UTF16_BE + "é = 1".encode("utf-16-be"), "é = 1"),
        (codecs.BOM_UTF8 + b"a = 1 # \xe9", "a = 1 # é"),
        (b"a\x81b", "a\ufffdb"),
    ],
)
def test_odd_files_keep_what_can_be_read(data, text):
    assert decode(data) == text


@given(
    st.sampled_from([("latin-1", "é"), ("cp1251", "Да"), ("shift_jis", "表"), ("mac-roman", "∑"), ("iso8859_2", "ł")]),
    st.sampled_from(["# -*- coding: {} -*-\n", "#!/usr/bin/python\n# vim: set fileencoding={} :\n", "#coding={}\n"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_coding_line_means_what_it_does_to_python(sample, line, newline):
    encoding, word = sample
    source = f"{line.format(encoding)}word = '{word}'\n".replace("\n", newline).encode(encoding)
    assert ast.dump(parsed(source), include_attributes=True) == ast.dump(ast.parse(source), include_attributes=True)


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("declared", ["utf-8", "latin-1", "ascii", "utf-16", "no-such", "rot13", "punycode"])
def test_a_coding_line_that_is_untrue_does_no_harm(saved, declared):
    text = f"# coding: {declared}\nété = 1\n"
    assert source_text(text.encode(saved)) == text


@given(st.sampled_from([b"", b"# coding: utf-7\n'+2AA-'", b"#coding:unicode_escape\n'\\ud800'"]), st.binary())
def test_any_bytes_give_text_that_can_be_sent_on(start, rest):
    text = source_text(start + rest)
    assert text.encode().decode() == text


@pytest.mark.parametrize(
    ("platform", "expected"),
    [("linux", r"hw1 'ml\hw1' 'my course' 'R&D'"), ("win32", r'hw1 ml\hw1 "my course" "R&D"')],
)
def test_a_suggested_command_is_quoted_for_the_systems_shell(monkeypatch, platform, expected):
    monkeypatch.setattr("grader.text.sys", SimpleNamespace(platform=platform))
    assert typed("hw1", r"ml\hw1", "my course", "R&D") == expected


def test_a_folder_on_another_drive_is_named_in_full(monkeypatch):
    monkeypatch.setattr("grader.text.os", SimpleNamespace(path=ntpath, fspath=os.fspath))
    assert from_here(PureWindowsPath("Q:/ml/hw1")) == r"Q:\ml\hw1"
