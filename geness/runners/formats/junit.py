"""JUnit XML, which pytest, Maven, Gradle and many other runners write."""

import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from geness.runners.cases import MALFORMED, Case, error_in, shortened
from geness.runners.project import ProjectFiles

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

# Java's runners report a class whose own set-up failed as a test with one of these names.
_WHOLE_CLASS_NAMES = ("", "initializationError", "executionError", "classMethod")
_JVM_ENDINGS = (".java", ".kt", ".groovy", ".scala")
_DEEPEST_PACKAGE = 20


def split_reports(data: bytes) -> list[bytes]:
    """Separates reports that were written one after another."""
    return [part for part in re.split(rb"(?=<\?xml )", data) if b"<" in part]


def parse(project: ProjectFiles, data: bytes, file_by_module: Mapping[str, str] | None = None) -> list[Case] | None:
    """Reads one report or several in a row. Returns None if there is none, or if one is damaged.

    `file_by_module` is given for a report of pytest's, and holds the files that need not be guessed.
    """
    from xml.etree import ElementTree  # Importing the registry should not load an XML parser.

    reports = split_reports(data)
    if not reports or b"<!ENTITY" in data:
        return None
    file_of = cache(lambda classname: _source_file(project, classname, file_by_module or {}))
    cases = []
    try:
        for report in reports:
            for element in ElementTree.fromstring(report).iter("testcase"):
                owner = element.get("classname") or element.get("name")
                if owner:  # pytest writes a nameless entry when it is interrupted.
                    file = project.relative(element.get("file", "")) or file_of(owner)
                    unloaded = _stands_for_a_file(element, is_pytest=file_by_module is not None)
                    cases.append(_case(element, file, unloaded))
    except MALFORMED:
        return None
    return cases


def _source_file(project: ProjectFiles, classname: str, file_by_module: Mapping[str, str]) -> str | None:
    """Finds a class's file. For example, `tests.test_cart.TestTotal` lies in `tests/test_cart.py`."""
    packages = classname.partition("$")[0].split(".")[:_DEEPEST_PACKAGE]
    guesses = [classname]
    for depth in range(len(packages), 0, -1):
        module = ".".join(packages[:depth])
        if module in file_by_module:
            return file_by_module[module]
        guesses.append("/".join(packages[:depth]) + ".py")
    guesses.append("/".join(packages[:-1]) + f".{packages[-1]}")  # A file of doctests keeps its ending.
    for ending in _JVM_ENDINGS:
        guesses.append("/".join(packages) + ending)
    for guess in guesses:
        if project.has(guess):
            return guess
    for guess in guesses:
        found = project.find(guess)
        if found:
            return found
    return None


def _stands_for_a_file(element: "Element", is_pytest: bool) -> bool:
    name = element.get("name", "")
    classname = element.get("classname", "")
    if classname and is_pytest:  # The doctest of a module or a text file is named like it.
        return False
    if classname:
        # The dot tells a file or a class from a Python test that is named like its module.
        return (name == classname and "." in name) or name in _WHOLE_CLASS_NAMES
    return any(child.get("message", "").startswith("collection") for child in element)


def _case(element: "Element", file: str | None, unloaded: bool) -> Case:
    classname = element.get("classname", "")
    test_name = element.get("name", "").removesuffix("()")
    name = f"{classname}::{test_name}".lstrip(":")
    if unloaded:
        name = file or classname or test_name

    for child in element:
        if child.tag in ("failure", "error"):
            details = child.text or ""
            message = child.get("message") or details
            error = error_in(f"{child.get('type', '')} {message[:80]}") or error_in(details)
            return Case(name, "failed", file, error, shortened(message), unloaded)
    skip = element.find("skipped")
    if skip is not None:
        return Case(name, "skipped", file, None, shortened(skip.text or ""), unloaded)
    return Case(name, "passed", file)
