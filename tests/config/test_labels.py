from pipeline.config.labels import read_label_quotes, read_labels
from pipeline.domain.questions import Question
from tests.config.files import refusal, write

HEADER = "Subject;Question ID;Answer\n"


def test_a_row_with_no_answer_is_unlabelled(tmp_path):
    path = write(tmp_path / "labels.csv", HEADER + "acme\\a.txt;q1;yes\nb.txt;q1;\n")
    assert read_labels(path) == {("acme/a.txt", "q1"): "yes"}


def test_dates_that_a_spreadsheet_rewrote_are_read_in_its_order_or_refused(tmp_path):
    rows = HEADER + "a;q1;01/02/2024\n"
    assert "may be 2024-02-01 or 2024-01-02" in refusal(read_labels, write(tmp_path / "labels.csv", rows))
    assert read_labels(write(tmp_path / "labels.csv", rows + "b;q1;25/03/2024\n"))["a", "q1"] == "2024-02-01"


def test_two_answers_for_one_finding_are_refused(tmp_path):
    message = refusal(read_labels, write(tmp_path / "labels.csv", HEADER + "a;q1;yes\na;q1;Yes\na;q1;no\n"))
    assert 'line 4: "a" is labelled "no" for q1, but "yes" on line 2' in message


def test_one_date_in_two_spellings_is_no_conflict(tmp_path):
    path = write(tmp_path / "labels.csv", HEADER + "a;q1;45614\na;q1;18/11/2024\na;q1;2024-11-18\n")
    assert read_labels(path, [Question(id="q1", question="When?", type="date")]) == {("a", "q1"): "2024-11-18"}


def test_an_answer_with_no_subject_is_refused(tmp_path):
    assert "line 2" in refusal(read_labels, write(tmp_path / "labels.csv", HEADER + ";q1;yes\n"))


def test_a_finding_may_have_several_quotes(tmp_path):
    path = write(tmp_path / "evidence.csv", 'subject,question_id,quote,start\na,q1,"one,\ntwo",0\na,q1,three,9\n')
    assert read_label_quotes(path) == {("a", "q1"): ["one,\ntwo", "three"]}


def test_every_public_label_is_read(shared):
    assert len(read_labels(shared / "data/cuad/dev/labels.csv")) == 6067
