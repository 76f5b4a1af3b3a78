"""What both peers ask. It runs in their environments, so it imports nothing of ours."""

import csv
from pathlib import Path

MAX_TOKENS = 8192
FORM = "Use only the document. Under '## <id>' for each question, give cited sentences, then 'Answer: <short answer>'."


def prompt_for(questions_csv: str) -> str:
    with Path(questions_csv).open(encoding="utf-8", newline="") as file:
        return "\n".join(
            [FORM, *(f'<question id="{q["id"]}">{q["question"]}</question>' for q in csv.DictReader(file))]
        )
