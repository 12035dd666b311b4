"""The spec ``llm:model=NAME,url=URL``: a model behind an OpenAI-compatible server."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Real
from typing import Any
from urllib.parse import urlsplit

import openai

from casino_agents.language.agent import TextAgent
from casino_env import CasinoError
from casino_env.support.checks import integer, shown

KEY_VARIABLE = "CASINO_LLM_KEY"
_NO_KEY = "none"  # the client needs one, and servers without keys ignore it
_QUOTED = 300  # characters of a server's error


@dataclass(frozen=True)
class _Server:
    """Asks for replies. It holds no key, so it can be shown, copied and sent to workers."""

    model: str
    url: str
    key_variable: str
    temperature: float
    max_tokens: int
    parallel: int
    timeout: float
    attempts: int

    def __call__(self, prompts: list[str]) -> list[str]:
        key = os.environ.get(self.key_variable, "").strip()

        def without_key(text: str) -> str:
            return text.replace(key, "[the key]") if key else text

        pool = ThreadPoolExecutor(self.parallel)
        try:
            with openai.OpenAI(
                api_key=key or _NO_KEY,
                base_url=self.url,
                timeout=self.timeout,
                max_retries=self.attempts - 1,
            ) as client:
                client.organization = client.project = None  # those are OpenAI's own accounts
                replies = pool.map(lambda prompt: self._reply(client, prompt), prompts)
                return list(map(without_key, replies))
        except (openai.OpenAIError, ValueError) as error:
            reason = without_key(str(error))[:_QUOTED]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        # Raised here, it has no earlier error attached, whose request would hold the key.
        raise CasinoError(f"the server at {self.url} gave no reply: {reason}")

    def _reply(self, client: openai.OpenAI, prompt: str) -> str:
        answer = client.chat.completions.create(
            model=self.model,
            messages=[{"role": "user", "content": prompt}],
            temperature=self.temperature,
            max_tokens=self.max_tokens,
        )
        try:
            return (answer.choices[0].message.content or "") + ""
        except (AttributeError, IndexError, TypeError):
            raise ValueError("its answer is no chat completion") from None


def served_model(
    model: Any = None,
    url: Any = None,
    *,
    key_variable: str | None = None,
    temperature: float = 0,
    max_tokens: int = 1024,
    parallel: int = 8,
    timeout: float = 120,
    attempts: int = 3,
    retries: int = 1,
    fallback: str = "random",
    list_moves: bool = True,
) -> TextAgent:
    """An agent that asks a server. docs/language-models.md explains the options."""
    if model is None or not isinstance(url, str):
        raise CasinoError(
            "llm needs a model and its server's address, as in"
            " llm:model=NAME,url=http://127.0.0.1:8000/v1"
        )
    address = urlsplit(url)
    if "@" in address.netloc or address.query:
        raise CasinoError(
            f"an address is stored in results, so it may hold no secret: put that in {KEY_VARIABLE}"
        )
    if address.scheme not in ("http", "https") or not address.hostname:
        raise CasinoError(f"url must begin with http:// or https://, unlike {shown(url)}")
    if key_variable is not None and not os.environ.get(str(key_variable)):
        raise CasinoError("key_variable must name a variable of the environment that is set")
    for name, number, least in (("temperature", temperature, 0), ("timeout", timeout, 0.001)):
        if isinstance(number, bool) or not (isinstance(number, Real) and least <= number < 1e6):
            raise CasinoError(f"{name} must be a number from {least} up, not {shown(number)}")
    server = _Server(
        str(model),
        url,
        str(key_variable or KEY_VARIABLE),
        temperature,
        integer("max_tokens", max_tokens, 1),
        integer("parallel", parallel, 1, 256),
        timeout,
        integer("attempts", attempts, 1, 100),
    )
    return TextAgent(server, retries, fallback, list_moves)
