import compressed_rtf
import pytest

from pipeline.reading.files import read_content
from tests.reading.binary_samples import build_compound_file, build_msg_storage
from tests.reading.samples import kinds, passage_with, texts

SUBJECT, SENDER, TO, BODY, RTF, HTML = 0x37, 0xC1A, 0xE04, 0x1000, 0x1009, 0x1013
ATTACHMENT_DATA, ATTACHMENT_NAME = 0x3701, 0x3707
HEADERS = {SUBJECT: "Réponse", SENDER: "Support desk", TO: "Desk, Legal; Purchasing"}
ENCAPSULATED_HTML = (
    rb"{\rtf1\ansi\fromhtml1{\*\htmltag64 <p>}\htmlrtf{\b RTF only}\htmlrtf0 The caf\'e9 is "
    rb"{\*\htmltag84 <s>}open {\*\htmltag92 </s>}closed.{\*\htmltag72 </p>}}"
)


def read_msg(properties, *attachments):
    storages = {f"__attach_version1.0_#{index:08X}": storage for index, storage in enumerate(attachments)}
    return read_content("a.msg", build_compound_file(build_msg_storage(HEADERS | properties, 32) | storages))


@pytest.mark.parametrize(
    "body",
    [
        {BODY: "The café is closed."},
        {BODY: "The café is open closed.", HTML: "<p>The café is <del>open </del>closed.".encode("latin-1")},
        {BODY: "The café is open closed.", RTF: compressed_rtf.compress(ENCAPSULATED_HTML)},
        {RTF: compressed_rtf.compress(rb"{\rtf1\ansi The caf\'e9 is {\strike open }closed.\par}")},
    ],
    ids=["plain", "html", "html in rtf", "rtf"],
)
def test_headers_and_the_displayed_body_are_read(body):
    reading = read_msg(body)
    assert texts(reading) == [
        "From: Support desk; To: Desk, Legal; Purchasing; Subject: Réponse",
        "The café is closed.",
    ]
    assert reading.status == "read"


def test_quoted_history_is_marked():
    reading = read_msg({BODY: "No.\r\n\r\nFrom: Buyer\r\nSent: Monday\r\nTo: Support\r\n\r\nYou delete it."})
    assert passage_with(reading, "You delete").section == "Quoted message"


def test_attached_files_and_messages_are_read_and_a_linked_file_is_a_gap():
    embedded = {"__substg1.0_3701000D": build_msg_storage({SUBJECT: "Earlier", BODY: "Notice is 90 days."}, 24)}
    reading = read_msg(
        {BODY: "See attached."},
        build_msg_storage({ATTACHMENT_NAME: "fees é.txt", ATTACHMENT_DATA: b"Fees are fixed."}, 8),
        build_msg_storage({0x3001: "Earlier"}, 8) | embedded,
        build_msg_storage({ATTACHMENT_NAME: "linked.pdf"}, 8),
    )
    assert passage_with(reading, "Fees").attachment == "fees é.txt"
    assert passage_with(reading, "90 days").attachment == "Earlier.eml"
    assert (kinds(reading), reading.gaps[0].detail.startswith("linked.pdf")) == (["empty"], True)
