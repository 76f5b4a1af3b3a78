"""The result of importing one reviewed file. The field names are the keys of `review --json`."""

from dataclasses import dataclass, field

MAX_LISTED_PROBLEMS = 20


@dataclass(slots=True, kw_only=True)
class ImportReceipt:
    file: str
    taken: int = 0
    decisions: dict[str, int] = field(default_factory=dict)
    unchanged: int = 0  # imported before
    superseded: list[dict[str, str]] = field(default_factory=list)  # `place`, `finding_id`, `reason`
    refused: list[dict[str, str]] = field(default_factory=list)  # `place`, `finding_id`, `reason`
    disputed: list[dict[str, str]] = field(default_factory=list)  # `finding_id`, `subject`, `question_id`, `detail`
    notes: list[str] = field(default_factory=list)

    def format_lines(self) -> list[str]:
        decisions = ", ".join(f"{count:,} {decision}" for decision, count in sorted(self.decisions.items()))
        counts = {
            "taken before": self.unchanged,
            "superseded": len(self.superseded),
            "refused": len(self.refused),
            "disputed": len(self.disputed),
        }
        suffix = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
        problems = [
            *(f"Disputed: {row['subject']}, {row['question_id']}. {row['detail']}" for row in self.disputed),
            *(f"Refused: {row['place']}: {row['reason']}" for row in self.refused),
            *(f"Superseded: {row['place']}: {row['reason']}" for row in self.superseded),
        ]
        if (hidden_count := len(problems) - MAX_LISTED_PROBLEMS) > 0:
            problems[MAX_LISTED_PROBLEMS:] = [f"And {hidden_count:,} more; `review --json` lists them all."]
        summary = f"{self.file}: {self.taken:,} taken{decisions and f' ({decisions})'}{suffix}."
        return [summary, *problems, *self.notes]
