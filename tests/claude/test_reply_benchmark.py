import json
import re

from benchmarks import replies

QUESTIONS = "id,question,type\nkept,How long is data kept?,number\nsold,Is data sold?,yes_no\nmfa,Is MFA used?,yes_no\n"
LABELS = "subject,question_id,answer\na.txt,kept,30 days\na.txt,sold,not stated\na.txt,mfa,no\n"
ASK_REPLY = """## kept
<cite b="0:0">Data is erased after 30 days.</cite>
Answer: 30 days

## mfa
<cite b="0:0,7:7">Access follows best practice.</cite>
Answer: yes
Basis: inferred

Not stated: sold
"""


def write_reply(request_path):
    claim_ids = re.findall(r'<claim id="(\w+)"', request_path.read_text("utf-8"))
    verdicts = [{"id": claim_id, "reason": "Stated.", "verdict": "supported"} for claim_id in claim_ids]
    ask_reply = ASK_REPLY if request_path.name.startswith("sonnet") else "Not stated: sold"
    reply = json.dumps({"verdicts": verdicts}) if claim_ids else ask_reply
    (request_path.parents[1] / "replies" / request_path.name).write_text(reply, "utf-8")


def test_requests_are_written_in_rounds_and_their_replies_are_scored(tmp_path, capsys):
    dataset, directory = tmp_path / "dataset", tmp_path / "run"
    (dataset / "documents").mkdir(parents=True)
    (dataset / "documents" / "a.txt").write_text("We erase data after 30 days. Access follows best practice.")
    (dataset / "questions.csv").write_text(QUESTIONS)
    (dataset / "labels.csv").write_text(LABELS)

    rounds = []
    while replies.main([str(dataset), str(directory)]) == replies.WAITING_EXIT_CODE:
        pending = [p for p in (directory / "requests").glob("*.txt") if not (directory / "replies" / p.name).exists()]
        rounds.append(sorted(path.name.rpartition("-")[0] for path in pending))
        for path in pending:
            write_reply(path)

    assert rounds == [["sonnet-ask"], ["haiku-ask", "haiku-check"]]
    output = capsys.readouterr().out
    assert "| supported or not_found | 2/3 = 66.7% (20.8% to 93.9%) | 2/2 = 100.0% (34.2% to 100.0%) |" in output
    assert "| inferred | 1/3 = 33.3% (6.1% to 79.2%) | 0/1 = 0.0%" in output
