"""How much the hook reads and how much it says, in characters."""

TASK_LIMIT = 20_000
CHARACTER_LIMIT = 64_000  # of a command, an argument or an output

CONVERSATION_BUDGET = 30_000
SECONDS_A_TASK_WAITS = 5  # for a large index or map to be built

GLOBAL_SKILLS = 5
LOCAL_SKILLS = 3
NEAR_A_TASK = 10  # the map's best definitions: a skill about one of them may bear on the task
SPARE_HITS = 4  # fetched for each skill wanted: some will be stale, and some will change places
MOST_FILES = 12  # of one tool call
# What every host of command hooks passes on whole.
REPLY_LIMIT = 8_000

BELOW_THE_FLOOR = "below the relevance floor"  # the logged reason for withholding a weak match


def cut(text: str, limit: int) -> str:
    """Keep both ends: a report opens with its subject, and output ends with its error."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n{text[-(limit // 2 - 1) :]}"
