import os
import random

from geness.tree.file_names import os_name, stored_name, stored_names


def test_every_name_is_stored_as_valid_text_and_found_again():
    chance = random.Random(1)
    pieces = [b"\\", b"x", b"5c", b"x5c", b"xe9", b"e9", b"\xe9", b"\xc3", b"\xa9", b"a", "한".encode()]
    names = [b"".join(chance.choices(pieces, k=chance.randrange(1, 7))) for _ in range(5000)]

    stored = [stored_name(name) for name in names]

    assert [os.fsencode(os_name(name.encode().decode())) for name in stored] == names
    assert stored_names(names) == stored


def test_names_keep_the_spelling_of_trees_that_are_already_stored():
    names = [b"caf\xe9.py", "café.py".encode(), rb"a\b", rb"dev\x2d\x5c.mount"]

    assert stored_names(names) == [r"caf\xe9.py", "café.py", r"a\b", r"dev\x2d\x5c.mount"]
