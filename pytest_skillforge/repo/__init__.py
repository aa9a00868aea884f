"""The user's repository: git, file listings, snapshots and patches."""

from pytest_skillforge.repo.changed_entities import changed_entities
from pytest_skillforge.repo.file_patterns import IgnoreFiles, is_leftover, is_never_copied
from pytest_skillforge.repo.git import commit_of, folders_above, git_output, ls_files, prefix_of
from pytest_skillforge.repo.history import (
    Commit,
    changes_between,
    contents,
    file_at,
    is_ancestor,
    later_commits,
)
from pytest_skillforge.repo.patches import (
    Changes,
    apply_patch,
    exact_if_different,
    make_patch,
    moved_under,
)
from pytest_skillforge.repo.snapshot import PRISTINE_TIME, Snapshot, take_snapshot
from pytest_skillforge.repo.tree import Checkout, Overlay, Tree, fingerprint_in, source_in
