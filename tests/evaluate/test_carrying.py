from pytest_skillforge.evaluate.carrying import follow_lines

OLD = b"""\
def first(x):
    y = x + 1
    return y

def second():
    return 2
"""
NEW = b"""\
def added():
    return 0

def first(x):
    y = x + 2
    assert y
    return y

def second():
    return 2
"""


def test_a_test_gains_the_new_statements_of_the_functions_that_it_ran():
    follow = follow_lines("a.py", OLD, NEW)
    assert follow([2, 3]) == {5, 6, 7}
    assert follow([6]) == {10}


def test_importing_a_file_does_not_come_to_run_new_functions():
    assert follow_lines("a.py", OLD, NEW)([1, 5]) == {4, 9}
