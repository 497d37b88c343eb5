"""Matching skips most globs to save time, and must still agree with trying every one of them."""

from posixpath import normpath

from hypothesis import given
from hypothesis import strategies as st
from wcmatch import glob

from geness_protocols.agreement.scope import filtered, flaw, matches
from geness_protocols.value import normal
from tests.properties import seeded

NAME_PARTS = ["a", "b", ".py", "[id]", "é", "e\u0301", "/", "/", "{", "!", "-"]
GLOB_PARTS = [*NAME_PARTS, "*", "**", "**/", "?", ".", "../", "{a,b}", "{,.py}", "{a/b,*}", "{Z..a}", "\\"]
PATHS = st.lists(st.sampled_from(NAME_PARTS), min_size=1, max_size=4).map("".join)
PATTERNS = st.lists(st.sampled_from(GLOB_PARTS), min_size=1, max_size=4).map("".join)


def trying_every_glob(patterns):
    globs = []
    for pattern in patterns:
        if flaw(pattern):
            escaped = glob.escape(pattern, unix=True)
        else:
            escaped = normpath(pattern).replace("[", r"\[").replace("]", r"\]")
        globs += [escaped, "**" if escaped == "." else f"{escaped}/**"]
    return glob.compile(globs, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX, limit=0)


@seeded(200)
@given(paths=st.lists(PATHS, min_size=10, max_size=20), patterns=st.lists(PATTERNS, min_size=1, max_size=3))
def test_skipping_globs_changes_no_result(paths, patterns):
    paths = [*paths, *(pattern for pattern in patterns if not pattern.startswith("../"))]
    reference = trying_every_glob(patterns)
    expected = [path for path in paths if reference.match(normal(path))]

    assert [path for path in paths if matches(path, patterns)] == expected
    assert filtered(paths, patterns) == expected
