"""From settings to a model."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, Store
from pytest_skillforge.models.address import Address
from pytest_skillforge.models.backend import Backend, TemporaryFault, TimedOut, Unreachable
from pytest_skillforge.models.budget import check_budget
from pytest_skillforge.models.command import ModelCommand
from pytest_skillforge.models.endpoint import Endpoint
from pytest_skillforge.models.paid import PaidModel
from pytest_skillforge.models.presets import preset_of
from pytest_skillforge.models.presets.model import PresetModel
from pytest_skillforge.models.protocol import Message, Request, RequestFailed
from pytest_skillforge.models.secrets import without_secrets
from pytest_skillforge.models.spending import REPLIES
from pytest_skillforge.settings.model import ModelSettings, name_in
from skillforge_runtime.base import STORE_FOLDER

_CHECK = Request("select", "doctor", (Message("user", "Reply with the word OK."),))
_CHECK_TOKENS = 16


@contextlib.contextmanager
def open_model(
    settings: ModelSettings, store: Store, *, hide: Sequence[Path] = ()
) -> Iterator[PaidModel]:
    """Open the configured model. A command sees neither the store's checkout nor `hide`."""
    name = _name_of(settings)
    stores = [path for path in (store.folder, *store.folder.parents) if path.name == STORE_FOLDER]
    backend = _backend(settings, [store.folder, *(path.parent for path in stores), *hide], store)
    with contextlib.closing(PaidModel(name, backend, settings, store)) as model:
        yield model


def describe_endpoint(settings: ModelSettings) -> str:
    """Where prompts go, with no secret in it."""
    if preset := preset_of(settings.model_command):
        return f"the provider that {preset.name} is set up for"
    if settings.model_command:
        return f"the command `{without_secrets(settings.model_command)}`"
    return str(Address.of(settings.base_url))


def check_endpoint(settings: ModelSettings, root: Path) -> str:
    """Ask for a few tokens, once. Returns what works, or raises with the fix."""
    check_budget(settings)
    flags = "--model-command" if settings.model_command else "--base-url and --model"
    with contextlib.closing(_backend(settings, [root], Store.of(root))) as backend:
        try:
            reply = backend.send(_CHECK, _CHECK_TOKENS)
        except Unreachable as fault:
            raise SkillForgeError(f"{fault}.", fault.next_step) from None
        except (TemporaryFault, RequestFailed) as fault:
            remedy = "raise --request-timeout" if isinstance(fault, TimedOut) else "try again later"
            raise SkillForgeError(f"{fault}.", f"Check {flags}, or {remedy}.") from None
    if not (reply.text.strip() or reply.cut_off):
        raise SkillForgeError(f"{settings.model} gave an empty reply.", f"Check {flags}.")
    return f"{settings.model} answers through {describe_endpoint(settings)}"


def _name_of(settings: ModelSettings) -> str:
    if not settings.model:
        raise SkillForgeError(
            "No model is named.", "Pass --model NAME, or --model-command CMD for your own tool."
        )
    return settings.model


def _backend(settings: ModelSettings, hidden: Sequence[Path], store: Store) -> Backend:
    if preset := preset_of(settings.model_command):
        if settings.model != name_in(settings.model_command or ""):
            return PresetModel(preset, settings, hidden)
        # Work that began when a bare `gemini` was only a shell command goes on as it began.
        if not any(it.model == settings.model for it in store.records(REPLIES).all()):
            raise SkillForgeError(
                f"The preset {preset.name} needs a model's name.",
                "Pass --model NAME, in full: skills serve only the model that earned them.",
            )
    if settings.model_command:
        return ModelCommand(settings.model_command, settings.request_timeout, hidden)
    return Endpoint(_name_of(settings), settings)
