"""How a language's code and errors read, for the stages that work on text."""

import re
from typing import NamedTuple


class Idioms(NamedTuple):
    function_form: str  # what a rewrite is asked to give, to follow "For a function, give"
    comment_line: re.Pattern[str]  # matches a line that is all comment, or a part of one
    remark: str  # what starts a comment after code, as formatters write it
    quotes: str  # the characters that enclose a string
    assignment: re.Pattern[str]  # matches a line that sets variables; group 1 holds their names
    assertion: re.Pattern[str]  # finds a test's check in a text
    failed_check: re.Pattern[str]  # matches the symptom of a check, and not of an error
    stack_overflow: re.Pattern[str]  # matches that symptom
    # Whether a file may use names that it neither defines nor imports, and we cannot list.
    has_outer_names: bool
    has_titles: bool = False  # whether its tests are named by a text, which may hold their input
    row_name: re.Pattern[str] | None = None  # matches a message; group 1 names a table's row
