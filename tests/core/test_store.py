from dataclasses import dataclass

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.store import Format, Store


@dataclass(frozen=True)
class Old:
    name: str


@dataclass(frozen=True)
class New:
    names: tuple[str, ...]


FIRST = Format("things", Old, version=1)
SECOND = Format("things", New, version=2, migrations={1: lambda old: {"names": [old["name"]]}})


def test_any_key_and_text_come_back(tmp_path):
    shelf, keys = (
        Store(tmp_path).records(FIRST),
        ["plain", "Plain", "../a b::c", "x" * 500, "\udcff"],
    )
    for key in keys:
        shelf.put(key, Old(key))
    assert [shelf.get(key).name for key in keys] == keys
    assert len(list(shelf.all())) == len(keys)


def test_an_older_record_is_migrated_and_a_newer_one_refused(tmp_path):
    store = Store(tmp_path)
    store.records(FIRST).put("a", Old("x"))
    assert store.records(SECOND).get("a") == New(("x",))
    store.records(SECOND).put("a", New(("y",)))
    with pytest.raises(SkillForgeError, match="Upgrade"):
        store.records(FIRST).get("a")
    assert store.records(SECOND).get("a") == New(("y",))


@pytest.mark.parametrize("damage", [b"", b'{"format": 1, "rec', b"[]", b'{"format":1,"record":{}}'])
def test_a_damaged_record_is_set_aside_and_the_rest_is_read(tmp_path, damage):
    shelf = Store(tmp_path).records(FIRST)
    shelf.put("a", Old("x"))
    (tmp_path / "things" / "b.json").write_bytes(damage)
    assert list(shelf.all()) == [Old("x")]
    assert (tmp_path / "things" / "b.damaged").read_bytes() == damage
