"""Skills, their files and their freshness."""

from skillforge_runtime import _lazy_exports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.skills.files import (
        FORMAT,
        Problem,
        SkillBlock,
        SkillFile,
        load_skill_file,
        repeated_id,
        skill_file_for,
        skill_file_paths,
        source_of,
    )
    from skillforge_runtime.skills.freshness import FreshnessChecker, mentions
    from skillforge_runtime.skills.moves import lookalikes_in
    from skillforge_runtime.skills.provenance import (
        PROVENANCE_FORMAT,
        Provenance,
        provenance_path,
        read_provenance,
    )
    from skillforge_runtime.skills.skill import Kind, Origin, Proof, Skill
    from skillforge_runtime.skills.validation import (
        MAX_TEXT,
        checksum,
        checksum_of,
        clean_text,
        is_entity_name,
    )
else:
    __getattr__ = _lazy_exports(
        __name__, "skill", "validation", "provenance", "files", "freshness", "moves"
    )
