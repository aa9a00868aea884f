"""What every stage needs: errors, files, the store, progress and the funnel."""

from pytest_skillforge.base.code_blocks import SHELL_LANGUAGES, fenced_blocks
from pytest_skillforge.base.errors import SkillForgeError, os_errors
from pytest_skillforge.base.excerpts import clipped, excerpt, line_ranges, without_volatile
from pytest_skillforge.base.files import json_values, prune, read_user_text, write_atomically
from pytest_skillforge.base.funnel import FUNNELS, Funnel, FunnelRecord
from pytest_skillforge.base.parallel import run_all
from pytest_skillforge.base.progress import progress, say
from pytest_skillforge.base.scratch import disk_errors, live_folders, remove, scratch_folder
from pytest_skillforge.base.store import HOLDS_BYTES, Format, RecordFolder, Store, digest
