"""A refused request goes once to another model."""

from simulator import outcomes

SONNET, HAIKU, OPUS = "claude-sonnet-5-6", "claude-haiku-5-5", "claude-opus-5-6"


def list_requests(project):
    return sorted((row["stage"], row["model"], row["outcome"], row["remedy"]) for row in project.table("requests"))


def test_a_refused_check_and_second_read_go_to_the_answering_model(project, service):
    service.item_faults.append(outcomes.refuse_with_model(HAIKU))

    project.with_policies(1).cli("run")

    assert list(project.statuses().values()) == ["supported", "supported", "not_found"]
    assert list_requests(project) == [
        ("ask", SONNET, "succeeded", None),
        ("check", HAIKU, "refusal", "fallback_model"),
        ("check", SONNET, "succeeded", None),
        ("second_read", HAIKU, "refusal", "fallback_model"),
        ("second_read", SONNET, "succeeded", None),
    ]


def test_a_refusal_by_both_models_is_final(project, service):
    service.item_faults += [outcomes.refuse_with_model(model, where=lambda r: r.claims) for model in (HAIKU, SONNET)]

    project.with_policies(1).run()
    project.run()

    assert list(project.statuses().values()) == ["unchecked", "unchecked", "not_found"]
    assert [row["model"] for row in project.table("requests") if row["stage"] == "check"] == [HAIKU, SONNET]


def test_a_refused_ask_goes_to_fallback_model_only_if_the_job_names_one(project, service):
    service.item_faults.append(outcomes.refuse_with_model(SONNET))
    project.with_policies(1).run()
    assert set(project.statuses().values()) == {"failed"}

    project.configure(fallback_model=OPUS).cli("run")

    finding = project.findings()["vendor-0000.md", "retention"]
    assert (finding["status"], finding["model"]) == ("supported", OPUS)
    assert [row["model"] for row in project.table("requests") if row["stage"] == "ask"] == [SONNET, OPUS]
