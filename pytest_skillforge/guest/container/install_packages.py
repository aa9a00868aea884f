"""Makes the suite's environment while an image is built: install_packages.py FOLDER ENVIRONMENT.

FOLDER holds `site`, packages that work on any platform, and `compiled.txt`, those to install.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

_SCRIPT = """\
#!{python}
import sys
from importlib.metadata import EntryPoint
sys.exit(EntryPoint({name!r}, {value!r}, "console_scripts").load()())
"""


def _install(requirements: list[str], site: Path) -> bool:
    options = ["--no-deps", "--no-cache-dir", "--upgrade", "--disable-pip-version-check"]
    command = [sys.executable, "-m", "pip", "install", *options, "--target", str(site)]
    return subprocess.run([*command, *requirements]).returncode == 0


def _create_environment(folder: Path, environment: Path) -> None:
    venv.create(environment, symlinks=True)
    [site] = environment.glob("lib/python*/site-packages")
    compiled = (folder / "compiled.txt").read_text().split()
    if compiled and not _install(compiled, folder / "installed"):
        # Some exist only for the host's system, and the suite may never import them.
        missing = [it for it in compiled if not _install([it], folder / "installed" / it)]
        if missing == compiled and len(compiled) > 1:
            sys.exit("pip could install none of the packages.")
        (environment / "missing.txt").write_text(" ".join(missing))
        layers = [folder / "installed" / it for it in compiled]
    else:
        layers = [folder / "installed"]
    for layer in (*layers, folder / "site"):
        if layer.is_dir():
            shutil.copytree(layer, site, dirs_exist_ok=True)
    for distribution in metadata.distributions(path=[str(site)]):
        for point in distribution.entry_points:
            if point.group == "console_scripts":
                script = environment / "bin" / point.name
                python = environment / "bin" / "python"
                script.write_text(_SCRIPT.format(python=python, name=point.name, value=point.value))
                script.chmod(0o755)
    shutil.rmtree(folder)


if __name__ == "__main__":
    _create_environment(Path(sys.argv[1]), Path(sys.argv[2]))
