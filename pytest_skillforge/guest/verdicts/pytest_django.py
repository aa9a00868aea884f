"""Under pytest-django: test databases of our own, which a warm server sets up for all its forks."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import pytest

from ..databases import Databases

_DATABASE_FIXTURES = {"db", "transactional_db", "live_server", "django_db_setup"}


class DjangoSupport:
    """Does nothing for a suite without pytest-django, or without settings."""

    def __init__(self, worker: str) -> None:
        self._databases = Databases(worker)
        self._plugin: Any = None
        self._unblock: Callable[[], Any] = contextlib.nullcontext
        self._is_set_up = False

    def start(self) -> None:
        """After the conftest files have loaded, which may configure the settings."""
        plugin, conf = (sys.modules.get(it) for it in ("pytest_django.plugin", "django.conf"))
        if self._plugin or not (plugin and conf and conf.settings.configured):
            return
        from django.test import utils

        self._plugin, original = plugin, utils.setup_databases

        def setup_databases(*args: Any, **options: Any) -> Any:
            if self._is_set_up:  # ahead of tests that are not collected yet
                options = {key: it for key, it in options.items() if not key.endswith("aliases")}
            return self._databases.create(lambda: original(*args, **options))

        utils.setup_databases = setup_databases

    def sort(self, items: list[pytest.Item]) -> None:
        """Tests that empty the database come after those that roll back."""
        if self._plugin:
            self._plugin.pytest_collection_modifyitems(items)

    def set_up_for(self, items: list[pytest.Item]) -> None:
        """Run the session's fixtures up to the database's, once a test needs that."""
        item: Any = next(filter(_needs_a_database, items), None) if self._plugin else None
        if item is None or self._is_set_up:
            return
        self._is_set_up = True
        item.session._setupstate.setup(item.session)
        known = item._fixtureinfo
        for name in known.initialnames:
            definitions = known.name2fixturedefs.get(name)
            if definitions and definitions[-1].scope == "session" and name not in known.argnames:
                item._request.getfixturevalue(name)
        item._request.getfixturevalue("django_db_setup")
        self._unblock = item._request.getfixturevalue("django_db_blocker").unblock
        item._initrequest()

    def prepare_to_fork(self) -> str | None:
        with self._unblock():
            return self._databases.prepare_to_fork()

    def enter_fork(self) -> None:
        with self._unblock():
            self._databases.enter_fork()


def _needs_a_database(item: pytest.Item) -> bool:
    return bool(
        item.get_closest_marker("django_db")
        or getattr(getattr(item, "cls", None), "databases", None)
        or _DATABASE_FIXTURES.intersection(getattr(item, "fixturenames", ()))
    )
