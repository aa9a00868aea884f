import pytest

from pytest_skillforge.lab.withheld import files_revealing_originals
from pytest_skillforge.repo.snapshot import take_snapshot
from support import git, write_files
from support.lab import CALC, ORIGINAL, lab_on

BROKEN = {"calc.py": b"def double(number):\n    return 0\n"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    copies = dict.fromkeys(["calc.py", "calc.py.orig", "build/lib/calc.py"], CALC)
    files = {".gitignore": "*.log\nout/\n", "docs/a.txt": "a", "docs/b.txt": "b", **copies}
    root = write_files(tmp_path_factory.mktemp("workspace"), files)
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")
    write_files(root, {".skillforge/issues/1.json": CALC})
    with lab_on(root) as lab:
        yield lab


def test_nothing_in_the_workspace_gives_the_change_away(lab):
    with lab.workspace(BROKEN) as workspace:
        assert workspace.run(f"grep -rla {ORIGINAL} .; ls -A", 60).output.split() == [
            ".git",
            ".gitignore",
            "calc.py",
            "docs",
        ]
        assert workspace.run("find . -type f -newer .gitignore", 60).output == ""
        assert workspace.changes() == {}


def test_changes_are_edits_new_files_and_deletions(lab):
    with lab.workspace(BROKEN | {"new/given.txt": b"given"}) as workspace:
        workspace.run(
            "echo '# more' >> calc.py; rm docs/a.txt; touch docs/b.txt; echo new > new/made.py; "
            "mkdir out .pytest_cache; touch out/x .pytest_cache/x calc.py.bak; echo log > a.log",
            60,
        )
        assert workspace.changes() == {
            "calc.py": BROKEN["calc.py"] + b"# more\n",
            "docs/a.txt": None,
            "new/made.py": b"new\n",
        }
        assert workspace.read("a.log") == b"log\n"


def test_links_pipes_and_huge_files_are_not_read(lab, tmp_path):
    write_files(tmp_path, {"private": "private"})
    with lab.workspace({}) as workspace:
        links = f"ln -s {tmp_path}/private link.py; ln -s {tmp_path} folder"
        assert (
            workspace.run(f"{links}; mkfifo pipe; head -c 9000000 /dev/zero > big", 60).exit_code
            == 0
        )
        assert workspace.changes() == {}
        for path in ("link.py", "folder/private", "pipe", f"{tmp_path}/private"):
            assert workspace.read(path) is None


def test_a_command_that_no_shell_could_take_is_a_result(lab):
    with lab.workspace({}) as workspace:
        assert [workspace.run(it, 60).exit_code for it in ("a\0b", "#" * 200_000)] == [126, 126]


def test_what_was_built_from_a_changed_script_is_withheld(tmp_path):
    source = "export function double(n: number) {\n  return n * 2;\n}\n"
    revealing = {
        "src/calc.js": "export function double(n) { return n * 2; }\n",
        "dist/bundle.js": "exports.double=n=>n*2",
        "lib/calc.js": "function double(n) { return n * 2; }\n",
        "public/app.js": "var a=n=>n*2",
        "public/app.js.map": '{"sources":["../src/calc.ts"]}',
    }
    harmless = {
        "dist/calc.d.ts": "export declare function double(n: number): number;\n",
        "dist/other.js": "exports.half=n=>n/2",
        "lib/by-hand.js": "exports.quadruple = (n) => double(double(n));\n",
        "src/index.ts": 'export { double } from "./calc";\n',
        "vendor/big.min.js": "function double(){}",
    }
    root = write_files(tmp_path, {"src/calc.ts": source, **revealing, **harmless})
    git(root, "init", "-q")
    git(root, "add", "-A")
    with take_snapshot(root) as snapshot:
        assert set(files_revealing_originals(snapshot, {"src/calc.ts": b""})) == set(revealing)
