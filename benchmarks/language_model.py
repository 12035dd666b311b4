"""A small language model on the CPU, against ``random``: ``python -m benchmarks.language_model``.

It needs the package ``transformers``, and downloads the model on its first run.
"""

from pathlib import Path

import torch
import transformers
import typer

from casino_agents import evaluate, from_text

_LONGEST_REPLY = 24  # tokens


def main(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    rules: str = "mini",
    rounds: int = 20,
    transcripts: Path | None = None,
) -> None:
    chat = transformers.pipeline("text-generation", model, dtype=torch.float32)

    def ask(prompts: list[str]) -> list[str]:
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        answers = chat(chats, max_new_tokens=_LONGEST_REPLY, do_sample=False)
        return [answer[0]["generated_text"][-1]["content"] for answer in answers]

    agent = from_text(ask)
    agent.name = model
    print(evaluate(agent, "random", rules, rounds=rounds, workers=1, transcripts=transcripts))


if __name__ == "__main__":
    typer.run(main)
