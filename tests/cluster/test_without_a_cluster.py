import importlib.util
import os
import pickle
import socket

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.lab.cluster.actor import pack, unpack
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.settings.sandbox import SandboxSettings
from support import write_files
from support.lab import CALC, lab_on


def test_a_parcel_holds_the_snapshot_and_no_secret_that_was_not_named(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"OPENAI_API_KEY": "dummy-key", "WANTED": "yes"})
    root = write_files(tmp_path / "repo", {"calc.py": CALC, "bin/é": "", ".env": "KEY=1"})
    (root / "bin/é").chmod(0o755)
    (root / "link.py").symlink_to("calc.py")
    (tmp_path / "Dockerfile").write_text("FROM scratch\n")
    settings = SandboxSettings(pass_env=("WANTED",), dockerfile=str(tmp_path / "Dockerfile"))
    with take_snapshot(root) as snapshot:
        sent = pickle.dumps(pack(snapshot, settings))
        stamp = (snapshot.tree / "calc.py").stat().st_mtime
    assert b"dummy-key" not in sent
    (tmp_path / "Dockerfile").unlink()
    (tmp_path / "node").mkdir()
    os.environ.clear()

    there, settings = unpack(pickle.loads(sent), tmp_path / "node")
    assert sorted(os.listdir(there.tree)) == ["bin", "calc.py", "link.py"]
    assert (there.digest, there.read("link.py")) == (snapshot.digest, CALC.encode())
    assert (there.tree / "calc.py").stat().st_mtime == stamp
    assert os.access(there.tree / "bin/é", os.X_OK)
    assert os.environ["WANTED"] == "yes"
    assert (tmp_path / "node" / settings.dockerfile).read_text() == "FROM scratch\n"


@pytest.mark.parametrize(
    ("address", "said"),
    [("local", "not an address"), ("127.0.0.1:99999", "not an address"), ("", "Nothing answers")],
)
def test_a_wrong_address_fails_at_once(tmp_path, address, said):
    said = said if importlib.util.find_spec("ray") else r"pip install .*\[ray\]"
    root = write_files(tmp_path, {"calc.py": CALC})
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = address or "{}:{}".format(*unused.getsockname())
        with pytest.raises(SkillForgeError, match=said), lab_on(root, ray=address):
            pass
