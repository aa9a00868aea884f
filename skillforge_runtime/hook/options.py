"""The arguments of `skillforge-hook`. By hand: argparse is slow to import, and exits with 2."""

from skillforge_runtime.base.limits import GLOBAL_SKILLS
from skillforge_runtime.hosts import HOSTS

USAGE = f"""\
Usage: skillforge-hook {"|".join(HOSTS)} [OPTIONS]

  Answer one event of a coding agent with the skills that bear on it.
  `skillforge-synth install HOST` sets it up.

Options:
  --model NAME        The agent's model, for events that do not name it.
  --other-models      Also serve the skills that other models learned.
  --k N               The most skills and pointers for one task.  [default: {GLOBAL_SKILLS}]
  --no-global-skills  Add nothing to tasks.
  --no-local-skills   Add nothing to tool results.
  --repo DIR          The repository. Default: the one that the agent works in.
"""

_VALUED = ("--model", "--k", "--repo")
_SWITCHES = ("--other-models", "--no-global-skills", "--no-local-skills")


class UsageError(Exception):
    pass


class Options:
    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments
        given: dict[str, str] = {}
        remaining = iter(arguments)
        for argument in remaining:
            flag, equals, value = argument.partition("=")
            if flag in _VALUED:
                given[flag] = value if equals else next(remaining, "")
            elif argument in _SWITCHES:
                given[argument] = ""
            elif argument in HOSTS and "host" not in given:
                given["host"] = argument
            else:
                raise UsageError("" if flag in ("-h", "--help") else f"Unexpected: {argument!r}.")
        if "host" not in given:
            raise UsageError("Name the host.")
        k = given.get("--k", str(GLOBAL_SKILLS))
        if not k.isdecimal():
            raise UsageError(f"--k takes a whole number, not {k!r}.")
        self.host = given["host"]
        self.model = given.get("--model") or None
        self.repo = given.get("--repo")
        self.k = 0 if "--no-global-skills" in given else int(k)
        self.local_skills = "--no-local-skills" not in given
        self.other_models = "--other-models" in given
