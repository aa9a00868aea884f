"""Programs that only run another: `timeout 5 cat x` is `cat x`. Also `find -exec` and `xargs`."""

from skillforge_runtime.touches.repo_files import MAX_FILES

_SILENT_OPTIONS = ("-print", "-print0", "-type", "f")  # of `find`
_KEYWORDS = ("{", "!", "if", "then", "elif", "else", "while", "until", "do", "export")
# The options that take a value, and how many operands come before the command.
_WRAPPERS = {
    "command": ("", 0),
    "env": ("-u", 0),
    "exec": ("", 0),
    "nice": ("-n", 0),
    "nohup": ("", 0),
    "stdbuf": ("", 0),
    "sudo": ("-u -g", 0),
    "time": ("", 0),
    "timeout": ("-s -k", 1),
    "xargs": ("-I -n -P -d -L", 0),
    "conda run": ("-n -p", 0),
    "docker exec": ("-w --workdir -e --env -u --user", 1),
    "docker compose exec": ("-w --workdir -e --env -u --user", 1),
    "podman exec": ("-w --workdir -e --env -u --user", 1),
    "poetry run": ("", 0),
    "uv run": ("--with --python -p --extra --group", 0),
}


def program_of(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")


def unwrapped(words: list[str]) -> tuple[list[str], dict[str, str], str | None]:
    """The innermost command, the variables set before it, and the folder it was told to run in."""
    variables: dict[str, str] = {}
    folder = None
    at = 0
    while at < len(words):
        name, equals, value = words[at].partition("=")
        program = program_of(words[at])
        openings = (program, " ".join(words[at : at + 2]), " ".join(words[at : at + 3]))
        wrapper = next((it for it in openings if it in _WRAPPERS), None)
        if equals and name.isidentifier():
            variables[name] = value
            at += 1
        elif words[at] in _KEYWORDS:
            at += 1
        elif wrapper:
            valued, operands = _WRAPPERS[wrapper]
            at += len(wrapper.split())
            while at < len(words) and words[at].startswith("-"):
                if words[at] in ("-w", "--workdir"):
                    folder = "".join(words[at + 1 : at + 2])
                at += 2 if words[at] in valued.split() else 1
            at += operands
        elif program == "find" and "-exec" in words[at:]:
            at = words.index("-exec", at) + 1
        else:
            break
    return words[at:], variables, folder


def found_by(words: list[str]) -> list[str]:
    """The arguments of `find` as wildcards. None, unless it goes by one name and nothing else."""
    first_test = next((at for at, word in enumerate(words) if word[:1] in "-(!"), len(words))
    tests = [word for word in words[first_test:] if word not in _SILENT_OPTIONS]
    if len(tests) != 2 or tests[0] != "-name":
        return []
    return [f"{folder}/**/{tests[1]}" for folder in words[:first_test] or ["."]]


def with_names(words: list[str], names: list[str]) -> list[str]:
    """In place of `{}`, or else at the end."""
    at = max((at for at, word in enumerate(words) if word == "{}"), default=len(words))
    return [*words[:at], *names[:MAX_FILES], *words[at + 1 :]] if names else words
