"""An agent host as a plain model."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from pytest_skillforge.base import disk_errors
from pytest_skillforge.models.command import ModelCommand
from pytest_skillforge.models.completions import reply_from
from pytest_skillforge.models.presets import Preset, prepare
from pytest_skillforge.models.protocol import Reply, Request
from pytest_skillforge.settings.model import ModelSettings


class PresetModel(ModelCommand):
    def __init__(self, preset: Preset, settings: ModelSettings, hidden: Sequence[Path]) -> None:
        super().__init__(preset.name, settings.request_timeout, hidden)
        self._preset = preset
        self._settings = settings

    def send(self, request: Request, reply_tokens: int) -> Reply:
        preset = self._preset
        with disk_errors(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            job = preset.job(self._settings, Path(folder))
            start = preset.host.blind(job)
            prepare(start, job.folder)
            words = [*job.program, *start.arguments]
            ran = self._ask(request, words, start.variables, preset.installation)
            outcome = preset.outcome(f"{ran.errors}\n{ran.output}", job)
        preset.stop_at_a_limit(outcome)
        # With neither text nor usage, it printed something else than its usual JSON.
        if not ran.too_large and (
            ran.status or outcome.error or not (outcome.text or outcome.usage)
        ):
            advice = (
                f"Check that `{preset.host.PROGRAM}` is up to date and logged in, and that it "
                f"offers {job.model}."
            )
            raise self._fault(ran.status, outcome.error or ran.complaint, advice)
        self._has_answered = True
        return reply_from(
            request, outcome.text, cut_off=ran.too_large, usage=outcome.usage, billed=outcome.cost
        )
