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


class Second(Format):
    version = 2


FIRST = Format("plans", Old)
SECOND = Second("plans", New, migrations={1: lambda old: {"names": [old["name"]]}})


def test_any_key_and_text_come_back(tmp_path):
    records = Store(tmp_path).records(FIRST)
    keys = ["plain", "Plain", "../a b::c", "x" * 500, "\udcff"]
    for key in keys:
        records.put(key, Old(key))
    assert [records.get(key).name for key in keys] == keys
    assert len(list(records.all())) == len(keys)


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
    records = Store(tmp_path).records(FIRST)
    records.put("a", Old("x"))
    (tmp_path / "plans" / "b.json").write_bytes(damage)
    assert list(records.all()) == [Old("x")]
    assert (tmp_path / "plans" / "b.damaged").read_bytes() == damage
