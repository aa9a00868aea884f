"""Shell text to pipelines of commands. Forgiving: any text parses to something.

A variable stays in its word as `\\0NAME\\0`; a value that only running could tell is `UNKNOWN`.
"""

UNKNOWN = "\0?\0"
_MAX_DEPTH = 8
_WORD_ENDS = frozenset(" \t\r\n;&|()<>")
_SPECIAL = _WORD_ENDS | frozenset("'\"\\$`")
_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", ">|", ">&", "<&", "&>", "<", ">")
_C_ESCAPES = (("\\n", "\n"), ("\\t", "\t"), ("\\'", "'"))


class Command:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.input_file: str | None = None
        self.input_text: str | None = None
        self.output_file: str | None = None
        self.appends = False
        self.subshell: list[Pipeline] = []


Pipeline = list[Command]


def parse_script(text: str) -> list[Pipeline]:
    return _Parser(text.replace("\0", "").replace("\r\n", "\n")).script(0)


def unescaped(text: str) -> str:
    for escape, character in _C_ESCAPES:
        text = text.replace(escape, character)
    return text


def split_options(words: list[str], valued: str = "") -> tuple[list[tuple[str, str]], list[str]]:
    """Options with their values, and operands. `valued` lists those that take one: "-n --lines"."""
    takes_value = valued.split()
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            options.append((name, next(rest, "") if name in takes_value and not equals else value))
        elif word[:1] != "-" or word == "-":
            operands.append(word)
        elif word[1:].isdigit():
            options.append(("-NUMBER", word[1:]))
        else:
            for after, letter in enumerate(word[1:], 2):
                if f"-{letter}" in takes_value:
                    options.append((f"-{letter}", word[after:] or next(rest, "")))
                    break
                options.append((f"-{letter}", ""))
    return options, operands


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.awaited_documents: list[tuple[Command, str]] = []

    def script(self, depth: int) -> list[Pipeline]:
        """Up to the end, or to the `)` that closes this level."""
        text = self.text
        pipelines: list[Pipeline] = [[Command()]]
        while self.at < len(text):
            character, command = text[self.at], pipelines[-1][-1]
            if character in " \t\r":
                self.at += 1
            elif text.startswith("\\\n", self.at):
                self.at += 2
            elif character == "#":
                self.at = self._next("\n")
            elif character in "<>" or text.startswith("&>", self.at):
                self._redirect(command, "", depth)
            elif character == "|" and not text.startswith("||", self.at):
                self.at += 2 if text.startswith("|&", self.at) else 1
                pipelines[-1].append(Command())
            elif character == "(":
                self.at += 1
                if depth < _MAX_DEPTH:
                    command.subshell = self.script(depth + 1)
            elif character in "\n;&|)":
                self.at += 2 if character == "|" else 1
                if character == "\n":
                    self._read_documents()
                if character == ")" and depth:
                    break
                if command.words or command.subshell or command.output_file:
                    pipelines.append([Command()])
            else:
                word = self._word(depth)
                if word in ("0", "1", "2") and text.startswith(("<", ">"), self.at):
                    self._redirect(command, word, depth)
                else:
                    command.words.append(word)
        return pipelines

    def _next(self, wanted: str) -> int:
        found = self.text.find(wanted, self.at)
        return len(self.text) if found < 0 else found

    def _until(self, closer: str) -> str:
        start, end = self.at, self._next(closer)
        self.at = end + 1
        return self.text[start:end]

    def _redirect(self, command: Command, descriptor: str, depth: int) -> None:
        operator = next(each for each in _REDIRECTS if self.text.startswith(each, self.at))
        self.at += len(operator)
        if self.text.startswith("(", self.at):  # process substitution
            self._substitution(depth)
            command.words.append(UNKNOWN)
            return
        while self.text.startswith((" ", "\t"), self.at):
            self.at += 1
        target = self._word(depth)
        if operator == "<<<":
            command.input_text = target
        elif operator.startswith("<<"):
            self.awaited_documents.append((command, target.lstrip("\\")))
        elif operator == "<":
            command.input_file = target
        elif descriptor != "2" and not operator.endswith("&"):
            command.output_file, command.appends = target, operator.endswith(">>")

    def _read_documents(self) -> None:
        for command, marker in self.awaited_documents:
            lines = []
            while self.at < len(self.text) and (line := self._until("\n")).strip() != marker:
                lines.append(line + "\n")
            command.input_text = "".join(lines)
        self.awaited_documents.clear()

    def _word(self, depth: int) -> str:
        text, pieces = self.text, []
        while self.at < len(text) and (character := text[self.at]) not in _WORD_ENDS:
            start = self.at
            self.at += 1
            if character == "'":
                pieces.append(self._until("'"))
            elif character == '"':
                pieces.append(self._quoted(depth))
            elif character == "\\":
                following = text[self.at : self.at + 1]
                if following.isalnum() or following in ("_", "."):
                    pieces.append("\\")  # a Windows path, more likely than a needless escape
                else:
                    pieces.append(following.strip("\n"))
                    self.at += 1
            elif character == "$" and text.startswith("'", self.at):
                self.at += 1
                pieces.append(unescaped(self._until("'")))
            elif character in "$`":
                pieces.append(self._expansion(character, depth))
            else:
                while self.at < len(text) and text[self.at] not in _SPECIAL:
                    self.at += 1
                pieces.append(text[start : self.at])
        return "".join(pieces)

    def _quoted(self, depth: int) -> str:
        text, pieces = self.text, []
        while self.at < len(text):
            character = text[self.at]
            self.at += 1
            if character == '"':
                break
            if character == "\\" and text.startswith(('"', "\\", "$", "`", "\n"), self.at):
                pieces.append(text[self.at].strip("\n"))
                self.at += 1
            else:
                pieces.append(self._expansion(character, depth) if character in "$`" else character)
        return "".join(pieces)

    def _expansion(self, opener: str, depth: int) -> str:
        text, start = self.text, self.at
        if opener == "`":
            self._until("`")
            return UNKNOWN
        if text.startswith("(", start):
            return self._substitution(depth)
        if text.startswith("{", start):
            return "\0" + self._until("}")[1:] + "\0"
        while self.at < len(text) and (text[self.at].isalnum() or text[self.at] == "_"):
            self.at += 1
        return f"\0{text[start : self.at]}\0" if self.at > start else "$"

    def _substitution(self, depth: int) -> str:
        self.at += 1
        if depth >= _MAX_DEPTH:
            return UNKNOWN
        if self.text.startswith("(", self.at):  # arithmetic, where << opens no document
            self._until("))")
            self.at += 1
            return UNKNOWN
        first = self.script(depth + 1)[0][0]
        if first.words == ["cat"] and first.input_text is not None:
            return first.input_text
        return "\0PWD\0" if first.words == ["pwd"] else UNKNOWN
