import re

from pipeline.domain.questions import Question
from pipeline.domain.tasks import CheckItem, Quote
from pipeline.engines.claude.prompt_markup import format_ask_turn, format_check_turn


def yes_no(count):
    return [Question(id=f"q{number}", question=f"Is clause {number} there?", type="yes_no") for number in range(count)]


def test_a_run_of_questions_is_told_its_form_once_and_no_other_question_falls_under_it():
    last = Question(id="signed", question="When was it signed?", type="date")

    turn = format_ask_turn([*yes_no(12), last])

    inside, _, after = turn.partition("</each>")
    assert inside.startswith("<each>Answer each of these as [yes or no]\n")
    assert turn.count("yes or no") == 1
    assert re.findall(r'<question id="(\w+)">', inside) == [question.id for question in yes_no(12)]
    assert re.fullmatch(r'\n<question id="signed">When was it signed\? \[YYYY-MM-DD.*\]</question>', after)


def test_a_few_questions_each_carry_their_form():
    assert format_ask_turn(yes_no(2)).splitlines() == [
        '<question id="q0">Is clause 0 there? [yes or no]</question>',
        '<question id="q1">Is clause 1 there? [yes or no]</question>',
    ]


def test_shared_choices_stay_text():
    choices = ('6" pipe', "</each>")

    turn = format_ask_turn([Question(id=f"q{n}", question="Which?", type="choice", choices=choices) for n in range(5)])

    assert turn.startswith('<each>Answer each of these as [one of: 6" pipe | &lt;/each&gt;; or other: ...]\n')
    assert turn.count("</each>") == 1


def test_a_quote_that_two_questions_cite_is_sent_once():
    shared, other = Quote(text="Acme and Brill agree on 1 May."), Quote(text="Fees are due monthly.")
    first, second = yes_no(2)

    turn = format_check_turn(
        [
            CheckItem(question=first, text="A.", quotes=(shared,)),
            CheckItem(question=second, text="B.", quotes=(other, shared)),
        ]
    )

    assert re.findall(r'<quote id="(\w+)"><text>(.*?)</text>', turn) == [("q1", shared.text), ("q2", other.text)]
    assert re.findall("<cites>(.*?)</cites>", turn) == ["q1", "q2 q1"]
