"""The list of stored formats agrees with the code that writes them."""

import pytest

from pytest_skillforge.base.formats import FORMATS
from pytest_skillforge.guest.recording import database
from pytest_skillforge.trace.versions import MENTIONS_FORMAT
from skillforge_runtime.codemap import stored
from skillforge_runtime.hook import conversation, log, parse_cache
from skillforge_runtime.search import manifest
from skillforge_runtime.skills import files, provenance
from support.formats import formats_by_folder

# These are written without a `Format`, mostly by code that cannot import the list.
OWN_VERSIONS = {
    "skills/PATH.toml": files.FORMAT,
    "skills/.written/PATH.txt": files.FORMAT,
    "provenance/": provenance.PROVENANCE_FORMAT,
    "trace.sqlite": database.VERSION,
    "mentions/": MENTIONS_FORMAT,
    "index/": manifest.INDEX_FORMAT,
    "map/": stored.MAP_FORMAT,
    "parsed/": parse_cache._FORMAT,
    "hook.log": log.LOG_FORMAT,
    "conversations/": conversation._FORMAT,
}


def test_every_format_is_listed_and_everything_listed_is_a_format():
    assert {f"{folder}/" for folder in formats_by_folder()} == FORMATS.keys() - OWN_VERSIONS.keys()


@pytest.mark.parametrize("name", OWN_VERSIONS)
def test_the_listed_version_is_the_one_that_is_written(name):
    assert FORMATS[name].version == OWN_VERSIONS[name]
