"""Questions of type `table`, through whole runs."""

import pytest

from simulator import Answer, KeywordAnswerer, Limits
from simulator.documents import cite
from simulator.replies import build_table_answer, text_block

FEES = {"id": "fees", "question": "Which is each [fee]?", "type": "table", "columns": "name|amount:number|due:date"}


def write_fees(project, row_count, **question_keys):
    rows = (f"Clause {n} of the schedule sets a fee: Item {n} | ${100 + n} | 2027-03-01." for n in range(row_count))
    return project.configure([FEES | question_keys]).write("a.txt", "\n\n".join(rows))


def get_column(project, name):
    return [item["value"] for item in project.table("items") if item["column"] == name]


def get_finding(project):
    (finding,) = project.table("findings")
    return finding


def test_a_table_of_200_rows_comes_through_whole_with_typed_cells(project):
    write_fees(project, 200, expect="amount <= $300").cli("run")

    finding, items = get_finding(project), project.table("items")
    assert (finding["status"], finding["answer"], finding["outcome"]) == ("supported", "200 rows", "pass")
    assert get_column(project, "name") == [f"Item {n}" for n in range(200)]
    assert (items[1]["value_number"], items[1]["value_unit"], str(items[2]["value_date"])) == (100, "$", "2027-03-01")
    assert {item["claim_id"] for item in items} == {row["claim_id"] for row in project.table("evidence")}


def test_one_failing_row_fails_the_table(project):
    write_fees(project, 3, expect="amount <= $101").cli("run")

    assert get_finding(project)["outcome"] == "fail"


def test_rows_from_the_parts_of_a_long_subject_are_merged_once_each(project, service):
    service.limits = Limits(context_tokens=6_000)

    write_fees(project, 200).cli("run")

    assert len([bill for bill in service.billed if bill.question_ids]) > 1
    assert sorted(get_column(project, "name")) == sorted(f"Item {n}" for n in range(200))
    assert (get_finding(project)["status"], get_finding(project)["answer"]) == ("supported", "200 rows")


def test_a_retracted_row_has_no_items_and_makes_the_finding_partial(project, service):
    service.checker = lambda claim: "contradicted" if "Item 1" in claim.text else "supported"

    write_fees(project, 3, expect="amount <= $300").cli("run")

    finding = get_finding(project)
    assert (finding["status"], finding["answer"], finding["outcome"]) == ("partial", "2 rows", "undecided")
    assert get_column(project, "name") == ["Item 0", "Item 2"]


@pytest.mark.parametrize(
    ("answer", "rows", "expected_code"),
    [
        ("3 rows", ["A | $1 | 2027-01-01", "B | $2 | 2027-01-01"], "row_count_mismatch"),
        ("2 rows", [], "row_count_mismatch"),
        ("2 rows", ["A | $1 | 2027-01-01", "B | $2"], "row_malformed"),
        ("1 row", ["A | $1, unless waived | 2027-01-01"], "row_qualified"),
    ],
)
def test_a_table_that_may_be_incomplete_is_partial(project, service, answer, rows, expected_code):
    service.answerer = lambda request: {
        "fees": Answer(answer, [("There are fees.", request.units)], rows=[(row, request.units) for row in rows])
    }

    write_fees(project, 1).cli("run")

    assert get_finding(project)["status"] == "partial"
    assert expected_code in get_finding(project)["reason_codes"]


def test_equal_rows_of_one_response_are_separate_items(project):
    project.configure([FEES]).write("a.txt", "A fee: Visit | $5 | 2027-01-01.\n\nAnother fee: Visit | $5 | 2027-01-01.")

    project.cli("run")

    assert len({item["item_id"] for item in project.table("items")}) == 2
    assert get_finding(project)["status"] == "supported"


def test_a_cited_remark_between_rows_makes_the_table_partial(project, service):
    def answerer(request):
        citations = cite(request.documents, request.units[:1])
        lines = ("Row: A | $1 | 2027-01-01\n", "This fee doubles in the second year.\n")
        return [text_block("## fees\n"), *(text_block(line, citations) for line in lines), text_block("Answer: 1 row")]

    service.answerer = answerer

    write_fees(project, 1, expect="amount <= $1").cli("run")

    assert (get_finding(project)["status"], get_finding(project)["outcome"]) == ("partial", "undecided")


@pytest.mark.parametrize(("other_answer", "expected_status"), [("0 rows", "supported"), ("unclear", "partial")])
def test_rows_are_not_lost_unnoticed_when_another_part_has_none(project, service, other_answer, expected_status):
    row_counts = iter([2, 1])  # in the first part, and then in settle

    def answerer(request):
        rows = KeywordAnswerer()(request)["fees"].rows
        if not rows:
            return {"fees": Answer(other_answer, [("No fee is set here.", request.units[-1:])])}
        return {"fees": build_table_answer(rows[: next(row_counts)])}

    service.answerer, service.limits = answerer, Limits(context_tokens=6_000)
    filler = (f"Clause {n} says that the parties shall meet to discuss the service each quarter." for n in range(300))
    fees = ["A fee: Setup | $1 | 2027-01-01.", "Another fee: Exit | $900 | 2027-01-01."]

    project.configure([FEES]).write("a.txt", "\n\n".join([*fees, *filler])).cli("run")

    assert get_finding(project)["status"] == expected_status
    assert len(get_column(project, "name")) == (2 if expected_status == "supported" else 1)
