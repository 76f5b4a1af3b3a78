"""Generated vendors whose right answers are known, and a job that learns from them."""

import csv
import random

ENCRYPTED = {"id": "encrypted", "question": "Is customer data encrypted at rest?", "type": "yes_no"}
NOTICE = {"id": "notice", "question": "Within how many hours is a data breach reported?", "type": "number"}
QUESTIONS = [ENCRYPTED, NOTICE]

_DATA = ["Customer data", "Stored data", "The data of customers", "Account data", "Uploaded data"]
_WHERE = ["in our databases", "on every disk", "in object storage", "in the cloud", "on our servers"]
_TOLD = ["We report a data breach", "Customers are told of a data breach", "A data breach is notified"]
_OTHER = [
    "Our office is open on weekdays and closed on public holidays.",
    "Invoices are sent monthly and are payable by bank transfer.",
    "The support desk answers in English, French and German.",
    "The company was founded by two engineers and is privately held.",
    "Release notes are published on our website with each version.",
    "Visitors sign in at reception and wear a badge in the building.",
]


def document(*statements, seed=0):
    """Each statement is a passage of its own, among some that bear on no question."""
    sentences = [*statements, *random.Random(seed).sample(_OTHER, 4)]
    return "".join(f"# Part {chr(65 + place)}\n\n{sentence}\n\n" for place, sentence in enumerate(sentences))


def vendor(number, answers=("yes", "no", "not stated")):
    """Its text, and its answer and quote by question id."""
    chance = random.Random(number)
    answer, hours = answers[number % len(answers)], f"{chance.choice([12, 24, 48, 72])} hours"
    verb = "is encrypted at rest" if answer == "yes" else "is not encrypted at rest"
    labels = {
        "encrypted": (answer, answer != "not stated" and f"{chance.choice(_DATA)} {verb} {chance.choice(_WHERE)}."),
        "notice": (hours, f"{chance.choice(_TOLD)} within {hours}.") if number % 4 else ("not stated", False),
    }
    quotes = [quote for _, quote in labels.values() if quote]
    return document(*quotes, f"This statement was issued by vendor number {number}.", seed=number), labels


def write_rows(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_examples(directory, vendors):
    (directory / "documents").mkdir(parents=True, exist_ok=True)
    labels, quotes = [], []
    for number, (text, given) in enumerate(vendors):
        (directory / "documents" / f"{number}.md").write_text(text, encoding="utf-8")
        labels += [(f"{number}.md", question, answer) for question, (answer, _) in given.items()]
        quotes += [(f"{number}.md", question, quote) for question, (_, quote) in given.items() if quote]
    write_rows(directory / "labels.csv", ("subject", "question_id", "answer"), labels)
    write_rows(directory / "evidence.csv", ("subject", "question_id", "quote"), quotes)


def teach(project, vendors=None):
    write_examples(project.root / "examples", vendors or [vendor(number) for number in range(36)])
    return project.configure(examples="examples")
