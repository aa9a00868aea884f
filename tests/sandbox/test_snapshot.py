import os
import pickle

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.scratch import scratch_folder
from pytest_skillforge.repo.snapshot import take_snapshot
from support import git, write_files
from support.lab import contents_of

OWN = {
    ".gitignore": "_version.py\n*.so\n*.egg-info/\n*.log\n*.c\ndata/\n*.json\nlocal_settings.py\n",
    "README.md": "Read me.\n",
    "pkg/__init__.py": "from . import _version, fast, local_settings # tables credentials data\n",
    "pkg/table.csv": "a,b\n",
    "pkg/build/__init__.py": "",
}
NEEDED = ["pkg.egg-info/PKG-INFO", "pkg/_version.py", "pkg/fast.abi3.so", "pkg/tables.json"]
LEFT_OUT = [
    ".env",
    ".skillforge/issues/1.json",
    "any-name/pyvenv.cfg",
    "build/lib/pkg/__init__.py",
    "data/customers.csv",
    "pkg/.env.local",
    "pkg/__init__.py.orig",
    "pkg/__pycache__/__init__.cpython-311.pyc",
    "pkg/credentials.json",
    "pkg/fast.c",
    "pkg/local_settings.py",
    "pkg/unmentioned.json",
]


def committed(root, files):
    write_files(root, files)
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")
    return root


@pytest.mark.parametrize("prepare", [committed, write_files], ids=["git", "plain folder"])
def test_ignored_files_come_along_only_where_the_suite_needs_them(prepare, tmp_path):
    write_files(prepare(tmp_path, OWN), dict.fromkeys([*NEEDED, *LEFT_OUT], "x"))
    before = contents_of(tmp_path)
    with take_snapshot(tmp_path) as snapshot:
        assert snapshot.paths == tuple(sorted([*OWN, *NEEDED]))
        assert (snapshot.commit is None) == (prepare is write_files)
        assert pickle.loads(pickle.dumps(snapshot)) == snapshot
    assert not snapshot.tree.exists()
    assert contents_of(tmp_path) == before


def test_uncommitted_work_is_included_and_later_edits_are_not(tmp_path):
    committed(tmp_path, {"a.py": "old", "gone.py": ""})
    with take_snapshot(tmp_path) as first, take_snapshot(tmp_path) as same:
        write_files(tmp_path, {"a.py": "new", "né w.py": ""})
        (tmp_path / "gone.py").unlink()
        with take_snapshot(tmp_path) as second:
            assert (first.read("a.py"), second.read("a.py")) == (b"old", b"new")
            assert second.paths == ("a.py", "né w.py")
            assert first.digest == same.digest != second.digest


def test_a_revision_keeps_generated_files_and_those_marked_export_ignore(tmp_path):
    committed(tmp_path, OWN | {".gitattributes": "README.md export-ignore\n"})
    first = git(tmp_path, "rev-parse", "HEAD").strip()
    committed(tmp_path, {"later.py": "", "README.md": "Changed.", "pkg/_version.py": "v = 1"})
    with take_snapshot(tmp_path, revision="HEAD~1") as snapshot:
        assert snapshot.commit == first
        assert snapshot.read("README.md") == b"Read me.\n"
        assert snapshot.read("pkg/_version.py") == b"v = 1"
        assert snapshot.read("later.py") is None
    with pytest.raises(SkillForgeError, match="unshallow"), take_snapshot(tmp_path, revision="x"):
        pass


@pytest.mark.parametrize("revision", [None, "HEAD"])
def test_a_package_in_a_worktree_of_a_monorepo(revision, tmp_path):
    main = committed(tmp_path / "main", {"libs/one/a.py": "1", "libs/two/b.py": "2"})
    git(main, "worktree", "add", "-q", tmp_path / "tree")
    with take_snapshot(tmp_path / "tree/libs/one", revision=revision) as snapshot:
        assert snapshot.paths == ("a.py",)
        assert snapshot.commit == git(main, "rev-parse", "HEAD").strip()


@pytest.mark.parametrize("revision", [None, "HEAD"])
def test_a_submodule_comes_without_its_history(revision, tmp_path):
    committed(tmp_path / "vendor", {"b.py": ""})
    with take_snapshot(committed(tmp_path, {"a.py": ""}), revision=revision) as snapshot:
        assert snapshot.paths == ("a.py", "vendor/b.py")


@pytest.mark.parametrize("revision", [None, "HEAD"])
def test_a_submodule_that_was_never_checked_out(revision, tmp_path):
    committed(tmp_path / "origin/vendor", {"b.py": ""})
    git(tmp_path, "clone", "-q", committed(tmp_path / "origin", {"a.py": ""}), "clone")
    with take_snapshot(tmp_path / "clone", revision=revision) as snapshot:
        assert snapshot.paths == ("a.py",)


def test_a_folder_that_the_repository_around_it_ignores(tmp_path):
    write_files(committed(tmp_path, {".gitignore": "scratch/\n"}), {"scratch/a.py": ""})
    with take_snapshot(tmp_path / "scratch") as snapshot:
        assert (snapshot.paths, snapshot.commit) == (("a.py",), None)


def test_links_never_lead_back_into_the_checkout(tmp_path):
    root = write_files(tmp_path / "repo", {"pkg/a.py": "a", "../outer.txt": "private"})
    (root / "absolute.py").symlink_to(root / "pkg/a.py")
    (root / "dangling").symlink_to("nowhere")
    (root / "outward").symlink_to("../outer.txt")
    os.mkfifo(root / "pipe")
    with take_snapshot(root) as snapshot:
        assert snapshot.paths == ("absolute.py", "dangling", "outward", "pkg/a.py")
        assert (snapshot.tree / "absolute.py").resolve() == snapshot.tree / "pkg/a.py"
        assert (snapshot.tree / "outward").resolve() == tmp_path / "outer.txt"
        assert [snapshot.read(it) for it in ("dangling", "outward", "../lock")] == [None] * 3


@pytest.mark.skipif(os.getuid() == 0, reason="root can read anything")
def test_an_unreadable_source_file_is_named(tmp_path):
    write_files(tmp_path, {"a.py": ""}).joinpath("a.py").chmod(0)
    with pytest.raises(SkillForgeError, match=r"Cannot read .*a\.py"), take_snapshot(tmp_path):
        pass


def test_a_live_run_is_not_swept_and_locked_folders_are_removed():
    with scratch_folder() as first:
        write_files(first, {"a/b/file": ""})
        for folder in ("a/b", "a"):
            (first / folder).chmod(0)
        with scratch_folder():
            assert first.exists()
    assert not first.exists()


def test_test_data_with_the_name_of_a_backup_is_copied(tmp_path):
    backups = ["page.md.orig", "tests/calc.py.orig", "tests/calc.bak", "tests/prod.env.bak"]
    write_files(tmp_path, dict.fromkeys([*backups, "tests/expected/page.md.orig"], ""))
    with take_snapshot(tmp_path) as snapshot:
        assert snapshot.paths == ("tests/expected/page.md.orig",)


def test_ignored_files_that_go_or_javascript_needs_come_along(tmp_path):
    own = {
        "go.mod": "module shop\n",
        "api/api.go": "package api\n\n//go:embed all:dist *.sql\nvar files embed.FS\n",
        "web/package.json": "{}",
        "web/src/cart.ts": 'import "./generated/types";\nimport "./version.js";\nimport "./tax";\n',
        "web/src/tax.ts": "",
    }
    needed = ["api/api.pb.go", "api/dist/index.html", "api/schema.sql"]
    needed += ["web/src/generated/types.ts", "web/src/version.js"]
    others = ["api/api", "api/dist/.env", "api/notes.txt", "web/src/tax.js", "web/src/.next/a.js"]
    ignored = "*.pb.go\ndist/\n*.sql\ngenerated/\n*.js\n/api/api\n*.txt\n.next/\n"
    committed(tmp_path, own | {".gitignore": ignored})
    write_files(tmp_path, dict.fromkeys(needed + others, "x"))
    with take_snapshot(tmp_path) as snapshot:
        assert sorted(snapshot.ignored) == needed
