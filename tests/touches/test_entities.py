import pytest

from skillforge_runtime.touches.detect import resolve_path, touches_of_command
from skillforge_runtime.touches.entities import entities_touched
from skillforge_runtime.touches.touch import Touch
from support import git
from support.touches import described, write_shop

CART = "src/shop/cart.py"


def names(root, spans):
    touched = entities_touched(root, Touch(CART, spans, "read"))
    assert touched[-1] == CART
    return " ".join(entity.partition("::")[2] for entity in touched[:-1])


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        (((13, 14),), "Cart.add Cart"),
        (((16, 20),), "Cart.remove Cart.add Cart"),
        (((22, 22),), "Cart.size Cart"),
        (((17, 17),), "Cart"),
        (((29, 29),), "total.line total"),
        (((31, 31),), "total"),
        (((32, 32), (14, 14)), "total Cart.add Cart"),
        (((1, 5),), ""),
        (((900, 901),), ""),
        ((), ""),
        (None, "Cart Cart.__init__ Cart.add Cart.remove Cart.size total total.line"),
    ],
)
def test_entities_come_nearest_first(shop, spans, expected):
    assert names(shop, spans) == expected


@pytest.mark.parametrize("path", ["Makefile", "gone.py"])
def test_other_languages_and_missing_files_match_at_file_level(shop, path):
    assert entities_touched(shop, Touch(path, ((1, 2),), "read")) == [path]


def test_entities_follow_an_edit_of_the_same_size(own_shop):
    assert names(own_shop, ((13, 13),)) == "Cart.add Cart"
    file = own_shop / CART
    file.write_text(file.read_text().replace("def add", "def put"))
    assert names(own_shop, ((13, 13),)) == "Cart.put Cart"


def test_a_file_that_an_edit_broke_is_read_by_its_indentation(own_shop):
    (own_shop / CART).write_text("def broken(:\n")
    assert names(own_shop, ((1, 1),)) == "broken"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_lines_are_counted_whatever_the_encoding_and_line_ends(own_shop, encoding):
    (own_shop / "odd.py").write_bytes("# é\x0c\r\nx = 1\r\ny = 2".encode(encoding))
    assert described(touches_of_command(own_shop, "sed -n '/^x/p' odd.py", "")) == "read odd.py 2"


def test_a_utf_16_file_matches_no_pattern_as_in_sed_itself(own_shop):
    (own_shop / "odd.py").write_bytes("# é\r\nx = 1\r\n".encode("utf-16"))
    assert not touches_of_command(own_shop, "sed -n '/^x/p' odd.py", "")


def test_links_are_followed_inside_the_repository_only(own_shop, tmp_path):
    (tmp_path / "outside.py").write_text("x = 1\n")
    (own_shop / "out.py").symlink_to(tmp_path / "outside.py")
    (own_shop / "lib").symlink_to("src/shop")
    (tmp_path / "alias").symlink_to(own_shop)
    assert resolve_path(own_shop, "out.py") is None
    assert resolve_path(own_shop, "lib/cart.py") == CART
    assert resolve_path(own_shop, tmp_path / "alias" / CART) == CART
    assert resolve_path(tmp_path / "alias", own_shop / CART) == CART


def test_a_copy_of_the_repository_counts_and_another_project_does_not(own_shop, tmp_path):
    copy = write_shop(tmp_path / "worktree")
    (copy / CART).write_text("changed = True\n")
    assert resolve_path(own_shop, copy / CART) == CART
    (copy / "setup.py").write_text("setup(name='another')\n")
    assert resolve_path(own_shop, copy / CART) is None


@pytest.mark.parametrize("place", [".claude/worktrees/fix", "fix"])
def test_a_worktree_inside_the_repository_counts_and_a_submodule_does_not(own_shop, place):
    git(own_shop, "init")
    git(own_shop, "add", ".")
    git(own_shop, "commit", "-m", "Start")
    git(own_shop, "worktree", "add", "--detach", place)
    git(own_shop, "-c", "protocol.file.allow=always", "submodule", "add", "./", "worktrees")
    (own_shop / place / CART).write_text("changed = True\n")

    assert resolve_path(own_shop, f"{place}/{CART}") == CART
    (touch,) = touches_of_command(own_shop, f"cd {place} && cat {CART}", "")
    assert touch.path == CART
    assert resolve_path(own_shop, f"worktrees/{CART}") == f"worktrees/{CART}"
