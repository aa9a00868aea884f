"""What passes down a pipeline: files, some of their lines, or text from the command itself."""

from _collections_abc import Iterator, Sequence

from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.touch import Touch, UnsupportedPattern, spans_of
from skillforge_runtime.touches.viewers import Choice


class Flow:
    """`parts` are files with the numbers of their lines, or with None for all of them."""

    def __init__(
        self, parts: Sequence[tuple[str, Sequence[int] | None]] = (), text: str | None = None
    ) -> None:
        self.parts = parts
        self.text = text

    @classmethod
    def of_files(cls, files: list[str]) -> "Flow":
        return cls([(file, None) for file in files])

    @property
    def files(self) -> list[str]:
        return [file for file, _ in self.parts]

    def narrowed(self, checkout: RepoFiles, choose: Choice, output: str) -> "Flow":
        origins: list[tuple[str, int]] = []
        texts: list[str] = []
        for file, numbers in self.parts:
            lines = checkout.lines(file)
            if not lines:  # too large to read
                return self
            for line in range(1, len(lines) + 1) if numbers is None else numbers:
                if line <= len(lines):
                    origins.append((file, line))
                    texts.append(lines[line - 1])
        try:
            chosen = sorted(choose(texts))
        except UnsupportedPattern:
            from skillforge_runtime.touches.edit_locations import places_of

            shown = output.strip("\n").split("\n")
            starts = places_of(texts, shown)
            if not starts:
                return self
            chosen = list(range(starts[0], starts[0] + len(shown)))
        kept: dict[str, list[int]] = {}
        for position in chosen:
            file, line = origins[position - 1]
            kept.setdefault(file, []).append(line)
        return Flow(list(kept.items()))

    def reads(self, checkout: RepoFiles) -> Iterator[Touch]:
        for file, numbers in self.parts:
            spans = None if numbers is None else spans_of(numbers)
            is_whole = spans is None or spans == ((1, len(checkout.lines(file))),)
            yield Touch(file, None if is_whole else spans, "read")
