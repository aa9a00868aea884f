"""Scoring functions by how likely they are to hold conventions that a rewrite would miss."""

import math
from collections.abc import Sequence

FEWEST_STATEMENTS = 2
_MOST_OF_ONE_SIGN = 3
# In a longer function a rewrite makes many mistakes at once, and no short lesson covers them.
_TEACHABLE_STATEMENTS = 16
_LONGEST_GUESSABLE_LIST = 8
_NEARLY_ALL = 0.75


def habit_score(signs: Sequence[str], statements: int, *, is_constructor: bool) -> float:
    """`signs` has the kind of each thing in the function that may be a habit."""
    weight = sum(min(signs.count(sign), _MOST_OF_ONE_SIGN) for sign in set(signs))
    # A constructor that only keeps its arguments looks like state and teaches nothing.
    score = 1.0 if is_constructor else 1 + math.log1p(weight)
    return score * min(1, _TEACHABLE_STATEMENTS / statements)


def are_a_listing(entries: int, statements: int) -> bool:
    return entries >= max(_LONGEST_GUESSABLE_LIST, _NEARLY_ALL * statements)
