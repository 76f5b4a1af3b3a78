"""The earlier message in a reply is marked, whichever client and language wrote its header."""

import pytest

from tests.reading.samples import passage_with
from tests.reading.test_mail import build_message, read

REPLY, DEMAND = "We keep logs for 80 days.", "Delete all logs within 2 days."


def assert_only_demand_is_quoted(reading):
    demand, reply = passage_with(reading, DEMAND), passage_with(reading, REPLY)
    assert (demand.section, demand.text[0]) == ("Quoted message", ">")
    assert (reply.section, reply.layout_uncertain) == (None, False)


@pytest.mark.parametrize(
    "header",
    [
        "Em 4 de mar. de 2026, Ana <a@c.test> escreveu:",
        "W dniu 4.03.2026 o 08:15, Jan pisze:",
        "2026年3月4日(水) 8:15 Taro <t@c.test>:",
        "4 марта 2026 г., в 08:15, Иван <i@c.test> написал(а):",
        "Purchasing <p@c.test> wrote on 03/04/2026 08:15:00 AM:",
        "---- On Wed, 04 Mar 2026 08:15:00 +0000 P <p@c.test> wrote ----",
        ">>> Purchasing <p@c.test> 3/4/2026 8:15 AM >>>",
        "-----Oryginalna wiadomość-----",
        "________________\nFrom: Purchasing\nTo: Support\nSubject: Terms",
        "Saatja: P <p@c.test>\nSaadetud: 4. märts 2026 08:15\nAdressaat: V\nTeema: Terms",
        "________________\nDari: P\nDikirim: 04/03/2026 08.15\nKepada: V\nSubjek: Terms",
        "Purchasing/Acme\n03/04/2026 08:15 AM\n\nTo\nSupport\ncc\n\nSubject\nTerms",
    ],
)
def test_plain_text_after_a_reply_header_is_quoted(header):
    assert_only_demand_is_quoted(read(build_message(f"{REPLY}\n\n{header}\n\n{DEMAND}")))


@pytest.mark.parametrize(
    "template",
    [
        "<blockquote class=protonmail_quote>{}</blockquote>",
        "<blockquote id=blockquote_zmail>{}</blockquote>",
        '<blockquote style="border-left:1px solid #ccc">{}</blockquote>',
        "<span id=OLK_SRC_BODY_SECTION><div>{}</div></span>",
        '<div style="border:none;border-top:solid #E1E1E1 1.0pt"><p><b>จาก:</b> P</p></div><p>{}</p>',
    ],
)
def test_html_quotation_markup_is_recognized(template):
    assert_only_demand_is_quoted(read(build_message(f"<p>{REPLY}</p>{template.format(DEMAND)}", subtype="html")))


@pytest.mark.parametrize(
    "header",
    [
        "Our counsel wrote:",
        "From: Security\nTo: Customers\nSubject: Logs",
        "Event: Review\nWhen: 4 March 2026 08:15\nWhere: Oslo\nHost: Eva",
    ],
)
def test_text_after_a_possible_header_is_uncertain_and_not_quoted(header):
    reading = read(build_message(f"{REPLY}\n\n{header}\n\n{DEMAND}"))
    demand = passage_with(reading, DEMAND)
    assert (demand.section, demand.layout_uncertain) == (None, True)
    assert not passage_with(reading, REPLY).layout_uncertain


@pytest.mark.parametrize(
    ("body", "subtype"),
    [
        (f"The outage of 4 March 2026 at 08:15 led to this rule:\n\n{DEMAND}", "plain"),
        (f"Write to <desk@vendor.example> with this request:\n\n{DEMAND}", "plain"),
        (f"From: 1 May\nTo: 9 May\nDate: 4 March\n\n{DEMAND}", "plain"),
        ("User: a@b.test 2026-03-04 08:15 signed in\n" * 4 + f"\n{DEMAND}", "plain"),
        (f"----- Details -----\n\n{DEMAND}", "plain"),
        (f'<p>Our rule:</p><blockquote style="margin:0 0 0 40px;border:none">{DEMAND}</blockquote>', "html"),
    ],
)
def test_the_senders_own_text_is_not_marked(body, subtype):
    passage = passage_with(read(build_message(body, subtype=subtype)), DEMAND)
    assert (passage.section, passage.layout_uncertain) == (None, False)
