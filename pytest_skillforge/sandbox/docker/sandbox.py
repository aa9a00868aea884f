"""Docker: each command gets a container, in which the copy stands at the checkout's path."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from docker.types import Mount

from pytest_skillforge.base import SkillForgeError, disk_errors, remove, scratch_folder
from pytest_skillforge.sandbox.access import SandboxSpec, allowed_access, mounts_of
from pytest_skillforge.sandbox.docker.engine import Engine, connect, engine_errors
from pytest_skillforge.sandbox.docker.image import image_for
from pytest_skillforge.sandbox.docker.image_contents import ImageContents, inspect_image
from pytest_skillforge.sandbox.docker.process import ContainerProcess, supervised
from pytest_skillforge.sandbox.installs import source_folders
from pytest_skillforge.sandbox.protocol import HOME, Access, ImportLayout, Launch, Process, Sandbox

MOST_PROCESSES = 1024
_OTHER_ROOT = Path("/skillforge-copy")


class Binds:
    """What one container sees of the host, and what of its image it does not see."""

    def __init__(self, blanks: Path) -> None:
        """`blanks` holds an empty `folder` and an empty `file`."""
        self._blanks = blanks
        self._binds: dict[Path, tuple[Path, bool]] = {}

    def place(self, source: Path, at: Path, *, writable: bool = False) -> None:
        if source.exists():
            self._binds[at] = source.resolve(), writable

    def blank(self, at: Path, *, is_folder: bool) -> None:
        # Not a tmpfs: Podman fills one with what it covers.
        self.place(self._blanks / ("folder" if is_folder else "file"), at)

    def hide(self, path: Path) -> None:
        """A path of the host, wherever it would show."""
        if os.path.exists(path):
            real = path.resolve()
            for at, (source, _) in list(self._binds.items()):
                if real.is_relative_to(source):
                    inside = at / real.relative_to(source)
                    if self._around(inside, itself=True) == at:
                        self.blank(inside, is_folder=real.is_dir())

    def covers(self, at: Path) -> bool:
        return self._around(at, itself=True) is not None

    def mounts(self) -> list[Mount]:
        mounts = []
        for at, (source, writable) in sorted(self._binds.items()):
            outer = self._around(at)
            if outer and self._binds[outer][0].is_relative_to(self._blanks):
                continue
            if outer and self._binds[outer][1]:
                _make_mount_point(self._binds[outer][0], at.relative_to(outer), source.is_dir())
            mounts.append(Mount(str(at), str(source), "bind", read_only=not writable))
        return mounts

    def _around(self, at: Path, *, itself: bool = False) -> Path | None:
        return next((it for it in (at, *at.parents)[not itself :] if it in self._binds), None)


def _make_mount_point(folder: Path, path: Path, is_folder: bool) -> None:
    """Left to the engine, it would belong to root. A link that a command left is replaced."""
    for depth, name in enumerate(path.parts, 1):
        folder /= name
        wants_folder = is_folder or depth < len(path.parts)
        if folder.is_symlink() or not folder.exists() or folder.is_dir() != wants_folder:
            remove(folder)
            folder.mkdir() if wants_folder else folder.touch()


def docker_problem() -> str | None:
    """Why Docker cannot be used here; None when it can."""
    try:
        connect().close()
    except SkillForgeError as error:
        return error.cause[0].lower() + error.cause[1:].rstrip(".")
    return None


@contextlib.contextmanager
def open_docker(spec: SandboxSpec) -> Iterator[Sandbox]:
    """Trusted code may write all over its container."""
    mounts_of(spec.settings)  # a wrong path fails before any image is built
    if spec.needs.toolchains and sys.platform != "linux":
        programs = " and ".join(it.program.name for it in spec.needs.toolchains)
        raise SkillForgeError(
            f"A container is given this machine's {programs}, which is not built for Linux.",
            "Run SkillForge in Linux (a dev container or CI), or, for code that you trust, use "
            "--sandbox local.",
        )
    with contextlib.closing(connect()) as client, scratch_folder() as folder:
        with engine_errors("describe itself"):
            engine = Engine(client, folder)
        engine.sweep(own=False)
        try:
            image, python = image_for(client, spec, folder / "build")
            with disk_errors():
                contents = inspect_image(engine, image, python, spec, folder / "contents")
                (folder / "blanks" / "folder").mkdir(parents=True)
                (folder / "blanks" / "file").touch()
            yield DockerSandbox(engine, image, contents, spec, folder / "blanks")
        finally:
            engine.sweep(own=True)


class DockerSandbox:
    name = "docker"

    def __init__(
        self, engine: Engine, image: str, contents: ImageContents, spec: SandboxSpec, blanks: Path
    ) -> None:
        self._engine = engine
        self._image = image
        self._contents = contents
        self._snapshot = snapshot = spec.snapshot
        self._allowed = allowed = allowed_access(spec.settings, spec.needs)
        self._memory_mb = spec.memory_mb
        self._blanks = blanks
        path = f"{os.path.dirname(contents.python)}:{contents.path}"
        self._variables = spec.needs.variables_over(path)
        root = snapshot.root
        taken = {*contents.replaced, *contents.hidden}
        is_in_the_way = contents.prefix.is_relative_to(root) or not taken.isdisjoint(root.parents)
        self._root = _OTHER_ROOT if is_in_the_way else root
        folders = tuple(dict.fromkeys((*contents.import_folders, *source_folders(snapshot))))
        inside = tuple(str(it.relative_to(root)) for it in allowed.readable if root in it.parents)
        self.layout = ImportLayout(
            contents.python, folders, contents.supplements, mount_points=inside
        )

    def root_of(self, copy: Path) -> Path:
        return self._root

    def start(self, launch: Launch) -> Process:
        access = self._allowed | launch.access
        variables = {
            **self._variables,
            "HOME": HOME,
            "TMPDIR": "/tmp",
            "USER": "skillforge",  # the image's /etc/passwd does not know the host's user
            **access.variables,
        }
        with disk_errors():
            mounts = self._binds_for(launch, access).mounts()
        host = {"mounts": mounts, "auto_remove": True, "log_config": {"Type": "none"}}
        if access.network:
            host["network_mode"] = "host"
        if self._memory_mb:
            memory = self._memory_mb << 20
            host |= {"mem_limit": memory, "memswap_limit": memory, "pids_limit": MOST_PROCESSES}
            host["read_only"] = True
        with engine_errors("start a container"):
            container = self._engine.create(
                self._image,
                supervised(self._contents.python, launch.command, self._memory_mb),
                host,
                environment=variables,
                working_dir=str(self._root),
                stdin_open=True,
            )
            return ContainerProcess(self._engine, container)

    def _binds_for(self, launch: Launch, access: Access) -> Binds:
        binds, checkout = Binds(self._blanks), self._snapshot.root
        for name, place in (("tmp", "/tmp"), ("home", HOME), ("shm", "/dev/shm")):
            binds.place(launch.scratch / name, Path(place), writable=True)
        for path in (*access.readable, *access.writable):
            inside = self._root / path.relative_to(checkout) if checkout in path.parents else path
            binds.place(path, inside, writable=path in access.writable)
        if binds.covers(checkout):
            binds.place(launch.copy, checkout, writable=True)
        binds.place(launch.copy, self._root, writable=True)
        histories = (folder / ".git" for folder in checkout.parents)
        for path in (self._snapshot.tree, *histories, *access.hidden):
            binds.hide(path)
        for at, (source, is_folder) in sorted(self._contents.replaced.items()):
            if not binds.covers(at):
                ours = (launch.copy / source).resolve()  # a command may have left a link there
                is_usable = ours.is_relative_to(launch.copy) and ours.exists()
                if is_usable and ours.is_dir() == is_folder:
                    binds.place(ours, at, writable=not source)
                else:
                    binds.blank(at, is_folder=is_folder)
        for at, is_folder in self._contents.hidden.items():
            if not binds.covers(at):
                binds.blank(at, is_folder=is_folder)
        return binds
