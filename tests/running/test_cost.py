import pytest

from tests.harness import policy

FILLER = "The parties shall meet to discuss the service from time to time. "


def billed_input(bills):
    return sum(bill.input_tokens for bill in bills)


@pytest.mark.parametrize("screen", [False, True])
def test_plan_learns_from_earlier_answers_how_much_follows_a_first_read(project, service, screen):
    project.configure(screen=screen)
    for number in range(40):
        project.write(f"silent-{number}.md", f"Minutes {number}. {FILLER * 40}")
    project.run()
    already = len(service.billed)
    for number in range(40, 50):
        project.write(f"silent-{number}.md", f"Minutes {number}. {FILLER * 40}")

    planned = project.cli("plan")["input_tokens"]
    project.run()

    assert planned == pytest.approx(billed_input(service.billed[already:]), rel=0.1)


def test_the_trial_pays_double_only_for_short_subjects(project, service):
    project.configure(check=False, second_read=False)
    project.write("a-stub.md", "Nothing.")
    for number in range(3):
        project.write(f"b-short-{number}.md", policy(number) + FILLER * 40)
    for number in range(3, 18):
        project.write(f"{'ac'[number % 2]}-long-{number}.md", policy(number) + FILLER * 3_000)

    project.run()

    in_real_time = {row["custom_id"] for row in project.table("requests") if row["batch_id"] is None}
    tried = {row["subject"] for row in project.table("findings") if row["custom_id"] in in_real_time}
    assert tried == {f"b-short-{number}.md" for number in range(3)}


def test_the_worst_case_of_a_plan_covers_the_summary(project):
    plan = project.with_policies(2).configure(summary=True).cli("plan")

    assert plan["worst_case_usd"] > plan["cost_usd"]


def test_the_estimate_of_a_summary_scales_with_the_answered_subjects(project, service):
    project.with_policies(4).run()
    billed_count = len(service.billed)
    project.with_policies(5)
    tokens_without_summary = project.cli("plan")["input_tokens"]

    planned = project.configure(summary=True).cli("plan")["input_tokens"] - tokens_without_summary
    project.run()

    billed = billed_input(service.billed[billed_count:]) - tokens_without_summary
    assert billed / 2 < planned < billed * 2
