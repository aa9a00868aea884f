"""What many tests import as they run is imported once, by the warm server."""

import pytest

from support import write_files
from support.lab import ids, lab_on


@pytest.mark.slow
@pytest.mark.parametrize("starts_a_thread", [False, True])
def test_a_late_import_moves_before_the_fork_and_changes_no_verdict(tmp_path, starts_a_thread):
    log = tmp_path / "imports"
    late = (
        f"import threading\nwith open({str(log)!r}, 'a') as file: file.write('x')\n"
        + "threading.Thread(target=threading.Event().wait, daemon=True).start()\n" * starts_a_thread
        + "def one():\n    return 1\n"
    )
    test = "def test():\n    import late\n    assert late.one() == 1\n"
    files = {"late.py": late, **{f"test_{name}.py": test for name in "abc"}}
    tests = ids(*(f"test_{name}.py::test" for name in "abc"))
    with lab_on(write_files(tmp_path / "repo", files), "local") as lab:
        verdicts = [lab.verdict({}, [it], seconds=0) for it in tests * 2]
        assert {it.outcome for it in verdicts} == {"passed"}
        assert verdicts[-1].warm
        assert len(log.read_text()) == (7 if starts_a_thread else 4)
        broken = {"late.py": late.replace("return 1", "return 2").encode()}
        assert lab.verdict(broken, tests[:1], seconds=0).outcome == "failed"
