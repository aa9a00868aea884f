"""From `--base-url`, as a provider's console shows it, to where requests go."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from pytest_skillforge.base import SkillForgeError

Api = Literal["chat/completions", "responses"]

_DEFAULT_URL = "https://api.openai.com/v1"
_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")


@dataclass(frozen=True)
class Address:
    parts: SplitResult

    @classmethod
    def of(cls, base_url: str | None) -> "Address":
        try:
            parts = urlsplit((base_url or _DEFAULT_URL).strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise SkillForgeError(
                "--base-url (or OPENAI_BASE_URL) is not an http or https URL.",
                "Write it in full, such as http://localhost:11434/v1.",
            )
        return cls(parts)

    def __str__(self) -> str:
        """The URL without the parts that can hold a secret."""
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}{self.parts.path}"

    @property
    def host(self) -> str:
        return self.parts.hostname or ""

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.parts.query, keep_blank_values=True))

    @property
    def is_azure(self) -> bool:
        """Whether it is Azure, or a gateway that keeps Azure's URLs."""
        return self.host.endswith(_AZURE_HOSTS) or "api-version" in self.query

    @property
    def api(self) -> Api:
        """The API to try first."""
        is_named = self.parts.path.rstrip("/").endswith("/responses")
        return "responses" if is_named else "chat/completions"

    def route(self, api: Api, model: str) -> tuple[str, str]:
        """The URL that the API's own path is added to, and the model's name there."""
        path = re.sub(r"(/chat/completions|/responses)?/*$", "", self.parts.path, count=1)
        if self.is_azure and (
            azure := re.fullmatch(r"(.*/openai)(?:/deployments/([^/]+))?|", path)
        ):
            # Azure serves chat under a deployment's path, and responses beside the deployments.
            root, deployment = azure[1] or "/openai", unquote(azure[2] or "")
            if not self.query.get("api-version", "")[:1].isdigit():
                path, model = f"{root}/v1", deployment or model
            elif api == "responses":
                path, model = root, deployment or model
            else:
                path = f"{root}/deployments/{quote(deployment or model, safe='')}"
        return f"{self.parts.scheme}://{self.parts.netloc}{path}", model
