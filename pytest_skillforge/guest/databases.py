"""Django's test databases, kept apart from the user's own and from those of other verdicts.

One in memory is private to a process and to each fork already. Django is imported only where the
suite has loaded it.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable
from typing import Any

_FORK = "fork"


class Databases:
    def __init__(self, name: str | None) -> None:
        """`name` sets this process's databases apart. With None they are the user's own."""
        self._name = name
        self._created: list[Any] = []  # connections whose database is in a file or on a server
        self._connections: list[Any] = []

    def create(self, runner: Any, set_up: Callable[..., Any], options: dict[str, Any]) -> Any:
        """In place of a test runner's `setup_databases`, which is `set_up`."""
        if self._name is not None:
            runner.keepdb = False
            self.rename()
        return self.note(set_up(**options))

    def rename(self) -> None:
        from django.db import connections

        folder = ""
        for connection in connections.all():
            if _is_in_memory(connection) or connection.vendor in ("oracle", "unknown"):
                continue
            test, name = connection.settings_dict["TEST"], connection.creation._get_test_db_name()
            if connection.vendor == "sqlite":
                folder = folder or tempfile.mkdtemp()
                test["NAME"] = os.path.join(folder, os.path.basename(name))
            else:
                test["NAME"] = f"{name}_skillforge_{self._name}"

    def note(self, made: Any) -> Any:
        """`made` is what Django's `setup_databases` returned."""
        from django.db import connections

        self._connections = connections.all()
        firsts = (it[0] for it in made if it[2]) if isinstance(made, list) else ()
        self._created = [it for it in firsts if not _is_in_memory(it)]
        return made

    def prepare_to_fork(self) -> str | None:
        """Disconnect, or say why forks cannot have databases of their own."""
        self._disconnect()
        can = all(it.features.can_clone_databases for it in self._created)
        return None if can else "the test database cannot be cloned"

    def enter_fork(self) -> None:
        """Go on with copies, as the workers of `--parallel` do."""
        for connection in self._created:
            original = connection.settings_dict["NAME"]
            connection.creation.clone_test_db(_FORK, verbosity=0, autoclobber=True)
            clone = connection.creation.get_test_db_clone_settings(_FORK)["NAME"]
            for it in self._connections:
                if it.settings_dict["NAME"] == original:
                    it.settings_dict["NAME"] = clone
        self._disconnect()

    def destroy(self) -> None:
        """What a run that is cut short leaves behind, the next of that name replaces."""
        with contextlib.suppress(Exception):  # altered code may have broken the connection
            self._disconnect()
            for connection in self._created:
                connection.creation._destroy_test_db(connection.settings_dict["NAME"], 0)

    def _disconnect(self) -> None:
        for connection in self._connections if self._created else ():
            connection.close()
            if getattr(connection, "pool", None):
                connection.close_pool()


def _is_in_memory(connection: Any) -> bool:
    creation = connection.creation
    is_sqlite = connection.vendor == "sqlite"
    return bool(is_sqlite and creation.is_in_memory_db(creation._get_test_db_name()))
