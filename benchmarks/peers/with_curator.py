"""Usage: with_curator.py DOCUMENTS QUESTIONS_CSV OUT_PARQUET MODEL"""

import sys
from pathlib import Path
from typing import Any

from bespokelabs import curator
from peer_prompt import MAX_TOKENS, prompt_for


class Reader(curator.LLM):  # type: ignore[misc]
    return_completions_object = True  # the only way to the citations

    def prompt(self, row: dict[str, str]) -> list[dict[str, Any]]:
        source = {"type": "text", "media_type": "text/plain", "data": Path(row["path"]).read_text(encoding="utf-8")}
        document = {"type": "document", "source": source, "citations": {"enabled": True}}
        return [{"role": "user", "content": [document, {"type": "text", "text": row["questions"]}]}]

    def parse(self, row: dict[str, str], response: dict[str, Any]) -> list[dict[str, str]]:
        return [
            {"document": Path(row["path"]).name, "claim": block["text"], "quote": citation["cited_text"]}
            for block in response["content"]
            for citation in block.get("citations") or ()
        ]


def main(documents: str, questions_csv: str, out: str, model: str) -> None:
    questions = prompt_for(questions_csv)
    reader = Reader(
        model_name=model,
        backend="anthropic",
        batch=True,
        generation_params={"max_tokens": MAX_TOKENS},
        backend_params={"batch_check_interval": 1},
    )
    rows = [{"path": str(path), "questions": questions} for path in sorted(Path(documents).iterdir())]
    reader(rows).dataset.to_parquet(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
