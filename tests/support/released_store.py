"""The store that release 57d7631 wrote, and the repository that it was written for."""

import shutil
import subprocess

from support import ROOT, clean_environment

FROZEN = ROOT / "tests" / "compatibility" / "release-57d7631"
# Under its own name, a store's .gitignore would keep the frozen store out of git.
GITIGNORE = "gitignore"

MONEY, ACCOUNTS = "src/ledger/money.py", "src/ledger/accounts.py"
TAUGHT = (f"{MONEY}::allocate", f"{MONEY}::format_amount")
REJECTED = f"{MONEY}::parse_amount"
HALF_REPAIRED = f"{ACCOUNTS}::canonical"
WAITING = f"{ACCOUNTS}::lineage"  # its skill waits, since its file had a mistake


def _focus(*entities):
    targets = [word for entity in entities for word in ("--focus", entity)]
    return ("--no-measured", "--no-probe-issues", "--tests", str(len(entities)), *targets)


PRACTICE = _focus(*TAUGHT, REJECTED, HALF_REPAIRED, WAITING)
EVALUATIONS = {
    "history": ("--json", "--split", "HEAD~1", *_focus(TAUGHT[0])),
    "held-out": ("--json", "--held-out", *_focus(*TAUGHT)),
}


def build_repository(root):
    """Two commits, whose ids are the same on every machine."""
    signature = {"NAME": "Test", "EMAIL": "test@example.invalid", "DATE": "2024-05-10T12:00:00Z"}
    env = clean_environment(GIT_CONFIG_GLOBAL="/dev/null", GIT_CONFIG_NOSYSTEM="1")
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_{name}": value for name, value in signature.items()}
    leftovers = shutil.ignore_patterns("__pycache__", ".pytest_cache")
    for part in ("repository", "later-fix"):
        shutil.copytree(
            FROZEN / part, root, dirs_exist_ok=True, ignore=leftovers, copy_function=shutil.copyfile
        )
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", part]):
            subprocess.run(["git", *command], cwd=root, env=env, check=True)
    return root


def thaw(root):
    """The repository with the released store in it."""
    store = shutil.copytree(FROZEN / "store", build_repository(root) / ".skillforge")
    for path in list(store.rglob(GITIGNORE)):
        path.rename(path.with_name(".gitignore"))
    return root
