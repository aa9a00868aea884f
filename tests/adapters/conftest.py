import pytest

from support.frameworks import write_skilled_shop


@pytest.fixture(scope="session")
def repo(tmp_path_factory):
    return write_skilled_shop(tmp_path_factory.mktemp("adapters") / "shop")
