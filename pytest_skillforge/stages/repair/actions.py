"""Reading the built-in agent's reply: one command, or what is wrong with it."""

import re
from dataclasses import dataclass
from typing import Literal

from pytest_skillforge.base import SHELL_LANGUAGES, fenced_blocks
from pytest_skillforge.models.protocol import Reply
from pytest_skillforge.sandbox.protocol import Execution

SUBMIT = "SUBMIT"
_SUBMIT_COMMAND = f"echo {SUBMIT}"
_BARE_SUBMIT = re.compile(rf"(?:\A|\n)[ \t`*]*(?:echo )?{SUBMIT}[`*.]*\s*\Z")
_LONGEST_COMMAND = 100_000  # bytes; Linux takes 128 KiB in one argument

Problem = Literal["cut off", "empty", "no command", "too long"]


@dataclass(frozen=True)
class Action:
    thought: str
    command: str
    more_followed: bool = False  # further commands, which are not run


def action_in(reply: Reply) -> Action | Problem:
    if reply.cut_off:
        return "cut off"
    text = reply.text.replace("\0", "").strip()
    if not text:
        return "empty"
    blocks = [block for block in fenced_blocks(text) if block.code.strip()]
    commands = [block for block in blocks if block.language in SHELL_LANGUAGES]
    if not commands and (submit := _BARE_SUBMIT.search(text[-100:])):
        return Action(text.removesuffix(submit[0]).strip(), _SUBMIT_COMMAND)
    if not commands and len(blocks) == 1 and not blocks[0].language:
        commands = blocks
    if not commands:
        return "no command"
    command = commands[0].code.strip()
    if len(command.encode(errors="replace")) > _LONGEST_COMMAND:
        return "too long"
    prose = (block.before for block in blocks[: blocks.index(commands[0]) + 1])
    thought = "\n".join(filter(None, prose))
    return Action(thought, _SUBMIT_COMMAND if command == SUBMIT else command, len(commands) > 1)


def submits(command: str, execution: Execution) -> bool:
    """Whether the agent itself printed SUBMIT, rather than a file that ends with the word."""
    last_line = execution.output.rstrip().rpartition("\n")[2].strip()
    return execution.exit_code == 0 and last_line == SUBMIT and SUBMIT in command
