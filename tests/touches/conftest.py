import pytest

from support.touches import write_shop


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Shared, so not to be changed."""
    return write_shop(tmp_path_factory.mktemp("touches") / "shop-repo").resolve()


@pytest.fixture
def own_shop(tmp_path):
    return write_shop(tmp_path / "shop-repo").resolve()
