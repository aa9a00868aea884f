import pytest

from support.skills import shop_library, three_skills


@pytest.fixture
def library(tmp_path):
    return shop_library(tmp_path / "shop")


@pytest.fixture
def saved(library):
    """Skills for `Basket.add`, `total` and `ship`, in that order."""
    skills = three_skills(library)
    library.save(skills)
    return skills


@pytest.fixture
def cart_file(library):
    return library.folder / "shop" / "cart.py.toml"
