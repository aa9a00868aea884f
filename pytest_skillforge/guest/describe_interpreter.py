"""Prints, as JSON, where this interpreter finds its code and the module `argv[1]`. Any Python."""

import glob
import json
import os
import sys


def editable_projects():  # type: ignore[no-untyped-def]
    from urllib.parse import unquote, urlparse

    for folder in sys.path:
        for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
            try:
                with open(path, "rb") as file:
                    origin = json.load(file)
                if origin["dir_info"]["editable"]:
                    yield unquote(urlparse(origin["url"]).path)
            except (OSError, ValueError, KeyError):
                continue


def describe():  # type: ignore[no-untyped-def]
    import importlib.util
    import site

    spec = importlib.util.find_spec(sys.argv[1]) if sys.argv[1] else None
    finders = [it for name, it in sys.modules.items() if name.startswith("__editable__")]
    return {
        "executable": sys.executable,
        "prefixes": [sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix],
        "path": [folder for folder in sys.path if folder],
        "editable": list(editable_projects()),  # type: ignore[no-untyped-call]
        "mapped": [path for it in finders for path in getattr(it, "MAPPING", {}).values()],
        "user_base": site.getuserbase(),
        "origin": spec and spec.origin,
    }


if __name__ == "__main__":
    facts = describe() if sys.version_info[:2] >= (3, 9) else {}  # type: ignore[no-untyped-call]
    sys.stdout.write("\n" + json.dumps(dict(facts, version=sys.version_info[:3])) + "\n")
