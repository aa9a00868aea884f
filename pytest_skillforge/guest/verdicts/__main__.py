"""Starts pytest with the plugin for the mode that the first message names."""

import os
import sys

from .channel import Channel
from .used_before_fork import Watcher


def main() -> int:
    channel = Channel()
    setup = channel.receive_setup()
    root = os.getcwd()
    watcher = Watcher(root)
    if setup["mode"] == "warm":
        watcher.start()  # before pytest is imported: the repository may be one of its plugins

    import pytest

    from .cold import ColdPlugin
    from .warm import WarmPlugin

    if setup["mode"] == "warm":
        plugin: object = WarmPlugin(channel, root, watcher)
    else:
        plugin = ColdPlugin(channel, root, forks=setup["mode"] == "early")
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py")]
    return int(pytest.main(setup["arguments"], plugins=[plugin]))


if __name__ == "__main__":
    code = main()
    sys.stderr.flush()
    os._exit(code)  # without waiting for threads that an import started
