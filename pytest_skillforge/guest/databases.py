"""Django's test databases, kept apart from the user's own and from those of other verdicts.

One in memory is private to a process, and to each fork, already. Django is imported only where
the suite has loaded it.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable
from typing import Any

_FORK = "fork"
_RENAMED_ON = ("mysql", "postgresql")  # elsewhere a test database may be more than its name


class Databases:
    def __init__(self, name: str) -> None:
        """`name` sets this process's databases apart."""
        self._suffix = f"_skillforge_{name}"
        self._connections: list[Any] = []
        self._outside: list[Any] = []  # one connection for each database not in memory
        self._names: dict[str, str] = {}  # by alias, those that we named: no other is destroyed

    def create(self, set_up: Callable[[], Any]) -> Any:
        """`set_up` calls Django's `setup_databases`."""
        from django.db import connections

        self._connections = list(connections.all())
        names = self._rename()
        made = set_up()
        firsts = (it[0] for it in made if it[2]) if isinstance(made, list) else ()
        self._outside = [it for it in firsts if not _is_in_memory(it)]
        self._names = {it.alias: names[it.alias] for it in self._outside if it.alias in names}
        return made

    def prepare_to_fork(self) -> str | None:
        """Disconnect, or say why forks cannot have databases of their own."""
        self._disconnect()
        can = all(it.alias in self._names for it in self._outside)
        return None if can else "the test database cannot be cloned"

    def enter_fork(self) -> None:
        """Go on with copies, as the workers of `--parallel` do."""
        for connection in self._outside:
            original = self._names[connection.alias]
            connection.creation.clone_test_db(_FORK, verbosity=0, autoclobber=True)
            clone = connection.creation.get_test_db_clone_settings(_FORK)["NAME"]
            self._names[connection.alias] = clone
            for it in self._connections:
                if it.settings_dict["NAME"] == original:
                    it.settings_dict["NAME"] = clone
        self._disconnect()

    def destroy(self) -> None:
        """What a run that is cut short leaves behind, the next of that name replaces."""
        with contextlib.suppress(Exception):  # altered code may have broken the connection
            self._disconnect()
            for connection in self._outside:
                if name := self._names.get(connection.alias):
                    connection.creation._destroy_test_db(name, 0)

    def _rename(self) -> dict[str, str]:
        names, folder = {}, ""
        for connection in self._connections:
            if connection.vendor in _RENAMED_ON:
                name = connection.creation._get_test_db_name()
                names[connection.alias] = name.removesuffix(self._suffix) + self._suffix
            elif connection.vendor == "sqlite" and not _is_in_memory(connection):
                folder = folder or tempfile.mkdtemp()
                name = os.path.basename(connection.creation._get_test_db_name())
                names[connection.alias] = os.path.join(folder, name)
        for connection in self._connections:
            if connection.alias in names:
                connection.settings_dict["TEST"]["NAME"] = names[connection.alias]
        return names

    def _disconnect(self) -> None:
        for connection in self._connections if self._outside else ():
            connection.close()
            if getattr(connection, "pool", None):
                connection.close_pool()


def _is_in_memory(connection: Any) -> bool:
    creation = connection.creation
    is_sqlite = connection.vendor == "sqlite"
    return bool(is_sqlite and creation.is_in_memory_db(creation._get_test_db_name()))
