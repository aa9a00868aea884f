"""What a copy holds of a workspace's builds."""

import json

from pytest_skillforge.lab.withheld import files_revealing_originals
from pytest_skillforge.repo.snapshot import take_snapshot
from support import write_files


def test_a_build_comes_along_only_for_its_importers_and_never_shows_the_answer(tmp_path):
    code = "export function discount() { return 5; }"
    files = {
        ".gitignore": "dist/\n",
        "rates/package.json": json.dumps({"name": "rates", "exports": {".": "./dist/index.js"}}),
        "app/package.json": json.dumps(
            {"name": "app", "main": "dist/index.js", "dependencies": {"rates": "workspace:*"}}
        ),
        **dict.fromkeys(["rates/src/index.ts", "rates/dist/index.js", "app/dist/index.js"], code),
    }
    with take_snapshot(write_files(tmp_path, files)) as snapshot:
        assert snapshot.ignored == {"rates/dist/index.js"}
        withheld = files_revealing_originals(snapshot, {"rates/src/index.ts": b""})
        assert set(withheld) == snapshot.ignored
