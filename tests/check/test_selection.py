"""Which tests each kind of edit selects, on a trace made once."""

import subprocess

import pytest

from pytest_skillforge.check.selection import CheckSelection
from pytest_skillforge.check.stage import check
from pytest_skillforge.settings import Settings
from support import clean_environment, write_files
from support.tracing import suite_python
from support.workshop import EVERYTHING, FAULTS, FILES, LIMITS, PRICES, edit, restore

SETTINGS = Settings(python=suite_python)


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    root = tmp_path_factory.mktemp("workshop").resolve()
    write_files(root, FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        result = check(root, SETTINGS)
    assert result.passed and result.ran == result.total > 30, result
    return root


@pytest.fixture
def selected(traced):
    touched = []

    def after(*edits):
        for path, old, new in edits:
            touched.append(path)
            edit(traced, path, old, new)
        return {it.name for it in CheckSelection(traced, SETTINGS).due}

    yield after
    for path in touched:
        restore(traced, path)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_selects_the_test_that_it_breaks(selected, fault):
    *change, failing, size = FAULTS[fault]
    names = selected(change)
    assert (failing or "test_unrelated") in names
    assert ("test_unrelated" in names) == (size == EVERYTHING)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [name for name, it in FAULTS.items() if it[3]])
def test_each_fault_is_real(tmp_path, fault):
    *change, failing, _ = FAULTS[fault]
    write_files(tmp_path, FILES)
    edit(tmp_path, *change)
    command = [suite_python, "-m", "pytest", "-q", "--tb=no", "--assert=plain"]
    variables = clean_environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    output = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert f"::{failing}" in output.stdout


def test_only_the_tests_of_the_edited_branch(selected):
    assert selected((PRICES, "-= 7", "-= 8")) == {"test_large", "test_subprocess"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from shop import", "# A comment.\n\nfrom shop import"),
        ("sum(items)", "sum(\n        items,\n    )  # all of them"),
        ('"FEE_"', "'FEE_'"),
        ("    if amount > 100:\n        amount -= 7", "    if (amount > 100): amount -= 7"),
    ],
)
def test_comments_and_layout_select_nothing(selected, old, new):
    assert selected((PRICES, old, new)) == set()


def test_other_line_ends_select_nothing(traced, selected):
    selected((PRICES, "-= 7", "-= 7"))
    (traced / PRICES).write_bytes(b"\xef\xbb\xbf" + FILES[PRICES].replace("\n", "\r\n").encode())
    assert selected() == set()


@pytest.mark.parametrize(
    "change",
    [
        ("README.md", "shop", "store"),
        ("notes.txt", None, "to do"),
        ("reproduce.py", None, "import shop\nprint(shop)\n"),
        (PRICES, "from shop", "import os\nfrom shop"),
    ],
)
def test_what_no_test_can_notice_selects_only_tests_that_are_not_fully_traced(selected, change):
    assert selected(change) <= {"test_subprocess", "shop.example.step"}


def test_a_constant_selects_its_users_and_not_its_neighbours(selected):
    names = selected((LIMITS, "LEAST = 1", "LEAST = 2"))
    assert "test_derived" in names and not names & {"test_pattern", "test_table", "test_large"}


def test_a_file_that_does_not_compile_selects_everything(selected):
    assert "test_unrelated" in selected((PRICES, "return [1]", "break"))


def test_undoing_an_edit_selects_nothing(selected):
    assert selected((PRICES, "-= 7", "-= 8"))
    assert selected((PRICES, "-= 8", "-= 7")) == set()


@pytest.mark.parametrize(("call", "expected"), [("", set()), ("(Exception)", {"test_it"})])
def test_a_new_subclass_matters_only_to_a_module_that_lists_them(tmp_path, call, expected):
    files = {
        "kinds.py": f"print(type(type.__subclasses__{call}))\n",
        "errors.py": "import kinds\n",
        "test_errors.py": "import errors\n\ndef test_it():\n    pass\n",
    }
    assert check(write_files(tmp_path, files), SETTINGS).passed
    write_files(tmp_path, {"errors.py": "import kinds\n\nclass Late(Exception):\n    pass\n"})
    assert {it.name for it in CheckSelection(tmp_path, SETTINGS).due} == expected
