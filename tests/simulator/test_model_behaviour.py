import pytest

from simulator import ErringAnswerer, KeywordAnswerer, outcomes
from simulator.request import parse
from tests.simulator.wire import HAIKU, SONNET, ask, content_document, prose, send


def collect_answers(answerer, model, ids):
    documents = [content_document("Fee: yes.", "Term: yes.") | {"title": f"{number}.txt"} for number in range(1000)]
    return [answerer(parse(ask(document, ids=ids, model=model))) for document in documents]


def test_only_the_cheap_model_errs_at_the_given_rates_and_alike_on_every_read():
    answerer = ErringAnswerer(KeywordAnswerer(), miss_rate=0.05, miss_rates={"term": 0.45}, inferred_rate=0.15)

    replies = collect_answers(answerer, HAIKU, ("fee", "term"))

    assert sum(reply["fee"].answer == "not stated" for reply in replies) == pytest.approx(50, abs=20)
    assert sum(reply["term"].answer == "not stated" for reply in replies) == pytest.approx(450, abs=45)
    assert sum(reply["fee"].inferred for reply in replies) == pytest.approx(142, abs=35)
    assert collect_answers(answerer, HAIKU, ("term",)) == [{"term": reply["term"]} for reply in replies]
    assert {(r["term"].answer, r["term"].inferred) for r in collect_answers(answerer, SONNET, ("term",))} == {
        ("yes", False)
    }


def test_the_closing_line_is_used_only_where_the_prompt_offers_it(client):
    document = content_document("Mfa: yes (inferred).", "Notice: promptly (near miss).")
    params = ask(document, ids=("audit", "mfa", "notice"))

    assert prose(send(client, params)).startswith("## audit\nAnswer: not stated")
    assert prose(send(client, params | {"system": "End with Not stated: <id>"})) == (
        "## mfa\nThe mfa is yes.\nAnswer: yes\nBasis: inferred\n\n"
        "## notice\nThe notice is mentioned but not given.\nAnswer: not stated\n\nNot stated: audit"
    )


def test_thinking_is_billed_as_output_and_counts_toward_max_tokens(service, client):
    service.thinking_tokens = {"low": 0, "medium": 1_000, "max": 9_000}

    low, default, highest = [send(client, ask(output_config={"effort": e})) for e in ("low", None, "max")]

    assert default["usage"]["output_tokens"] == low["usage"]["output_tokens"] + 1_000
    assert default["usage"]["output_tokens_details"] == {"thinking_tokens": 1_000}
    assert (highest["stop_reason"], prose(highest)) == ("max_tokens", "")


def test_us_only_inference_bills_a_tenth_more(service, client):
    messages = [send(client, ask()), send(client, ask(inference_geo="us"))]

    assert messages[1]["usage"]["inference_geo"] == "us"
    assert service.billed[1].dollars == pytest.approx(1.1 * service.billed[0].dollars)


def test_a_refusal_recurs_on_one_model_only(service, client):
    service.item_faults.append(outcomes.refuse_with_model(HAIKU))

    stop_reasons = [send(client, ask(model=model))["stop_reason"] for model in (HAIKU, HAIKU, SONNET)]

    assert stop_reasons == ["refusal", "refusal", "end_turn"]
