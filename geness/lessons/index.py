"""The SQLite index of a lesson log. Its caller locks it, and rebuilds it when it is stale or damaged."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from geness.lessons import search_terms
from geness.lessons.records import RECALLED, LessonRecord

_SCHEMA = """
CREATE TABLE IF NOT EXISTS lessons (id TEXT PRIMARY KEY, status TEXT, command TEXT, lesson TEXT);
CREATE INDEX IF NOT EXISTS lessons_by_status ON lessons (status, command);
CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5 (words, folders, tokenize = 'porter unicode61', prefix = 1);
CREATE TABLE IF NOT EXISTS indexed (stamp TEXT, lines INTEGER);
"""
_BUSY_TIMEOUT_SECONDS = 30

# These bound the work of a search, however many lessons there are.
_MAX_TERMS = 24
_MAX_MATCHES_PER_TERM = 20
# A lesson with all of the terms outranks any other. Each single term shares its score among the lessons that have it.
_ALL_TERMS_SCORE = 100_000
_SINGLE_TERM_SCORE = 1000


class LogState(NamedTuple):
    """The log as it was when it was last indexed. `stamp` is None if there is no usable index."""

    stamp: str | None
    lines: int


def can_index(lesson: LessonRecord) -> bool:
    """Whether a lesson that was read from a file has text in every field that the index uses."""
    try:
        _search_columns(lesson)
        keys = _key_columns(lesson)
    except (ValueError, KeyError, TypeError, AttributeError):
        return False
    return all(isinstance(key, str) for key in keys)


class LessonIndex:
    def __init__(self, path: Path) -> None:
        self.path = path

    def log_state(self) -> LogState:
        try:
            with closing(self._connect()) as connection:
                row = connection.execute("SELECT stamp, lines FROM indexed").fetchone()
        except sqlite3.DatabaseError:
            row = None
        if row is None:
            return LogState(stamp=None, lines=0)
        return LogState(*row)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def add(self, lessons: Iterable[LessonRecord], log_state: LogState) -> None:
        """Adds lessons or replaces their earlier versions, and records the state of the log that holds them."""
        with closing(self._connect()) as connection, connection:
            connection.executescript(_SCHEMA)
            for lesson in lessons:
                _store_lesson(connection, lesson)
            connection.execute("DELETE FROM indexed")
            connection.execute("INSERT INTO indexed VALUES (?, ?)", log_state)

    def select(self, allowed_values: Mapping[str, Sequence[object]]) -> list[LessonRecord]:
        """Returns the lessons that have one of the allowed values in each of the given columns."""
        conditions = ["true"]
        parameters = []
        for column, values in allowed_values.items():
            conditions.append(f"{column} IN (SELECT value FROM json_each(?))")
            parameters.append(json.dumps(values))
        query = f"SELECT lesson FROM lessons WHERE {' AND '.join(conditions)} ORDER BY rowid"
        with closing(self._connect()) as connection:
            rows = connection.execute(query, parameters).fetchall()
        return [json.loads(row[0]) for row in rows]

    def search(self, text: str, folders: Sequence[str], limit: int) -> list[LessonRecord]:
        """Returns the best matches in these folders: lessons with every term first, then those with the rarest."""
        lessons = []
        with closing(self._connect()) as connection:
            scores = _score_matches(connection, _match_expressions(text, folders))
            for rowid, _ in scores.most_common(limit):
                row = connection.execute("SELECT lesson FROM lessons WHERE rowid = ?", [rowid]).fetchone()
                if row is not None:
                    lessons.append(json.loads(row[0]))
        return lessons

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.touch(mode=0o600)
        return sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT_SECONDS)


def _key_columns(lesson: LessonRecord) -> tuple[str, str, str]:
    return lesson["id"], lesson["status"], lesson["failure"]["command"] or ""


def _search_columns(lesson: LessonRecord) -> tuple[str, str]:
    texts = [
        lesson["actual_rule"],
        lesson["trigger"],
        lesson["wrong_assumption"],
        lesson["root_cause"],
        lesson["failure"]["check"],
        lesson["failure"]["module"],
        *lesson["scope"],
        *lesson.get("symbols", []),
    ]
    words = search_terms.word_terms(" ".join(texts))
    folders = search_terms.scope_terms(lesson["scope"])
    return " ".join(words), " ".join(folders)


def _store_lesson(connection: sqlite3.Connection, lesson: LessonRecord) -> None:
    connection.execute("DELETE FROM search WHERE rowid = (SELECT rowid FROM lessons WHERE id = ?)", [lesson["id"]])
    lesson_row = (*_key_columns(lesson), json.dumps(lesson))
    cursor = connection.execute("REPLACE INTO lessons VALUES (?, ?, ?, ?)", lesson_row)
    if lesson["status"] in RECALLED:
        search_row = (cursor.lastrowid, *_search_columns(lesson))
        connection.execute("INSERT INTO search (rowid, words, folders) VALUES (?, ?, ?)", search_row)


def _match_expressions(text: str, folders: Sequence[str]) -> list[str]:
    """Returns FTS5 queries. The first asks for all of the terms, and each of the others for less."""
    terms = search_terms.word_terms(text)[:_MAX_TERMS]
    expressions = [_term_expression(term) for term in terms]
    if expressions:
        expressions.insert(0, " AND ".join(expressions))
    if "" in folders:  # The project's root contains every lesson.
        return expressions
    folder_terms = " OR ".join(search_terms.path_term(folder) for folder in folders)
    in_folders = f"folders: ({folder_terms})"
    scoped = [f"{in_folders} AND {expression}" for expression in expressions]
    return [*scoped, in_folders]


def _term_expression(term: str) -> str:
    if search_terms.is_single_syllable(term):
        # The index holds pairs of syllables, so a single one is searched for as a prefix.
        return f'words: "{term}"*'
    return f'words: "{term}"'


def _score_matches(connection: sqlite3.Connection, expressions: Sequence[str]) -> Counter[int]:
    query = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?"
    scores: Counter[int] = Counter()
    for position, expression in enumerate(expressions):
        rows = connection.execute(query, (expression, _MAX_MATCHES_PER_TERM)).fetchall()
        for (rowid,) in rows:
            if position == 0:
                scores[rowid] += _ALL_TERMS_SCORE
            else:
                scores[rowid] += _SINGLE_TERM_SCORE // len(rows)
    return scores
