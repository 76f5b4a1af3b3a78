from email.message import EmailMessage

import pytest

from pipeline.reading.files import read_content
from tests.reading.samples import kinds, passage_with, pdf_of, texts


def build_message(body, subject="Réponse", **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "desk@vendor.example", subject
    message.set_content(body, **options)
    return message


def read(message):
    return read_content("a.eml", message if isinstance(message, bytes) else message.as_bytes())


@pytest.mark.parametrize(
    "options", [{"cte": "base64"}, {"cte": "quoted-printable", "charset": "cp1252"}, {"cte": "8bit"}]
)
def test_headers_and_body_are_decoded(options):
    reading = read(build_message("The café was\nnot affected.", **options))
    assert texts(reading) == ["From: desk@vendor.example; Subject: Réponse", "The café was not affected."]


def test_line_ends_make_no_difference():
    data = build_message("The café was not affected. " * 9, cte="quoted-printable").as_bytes()
    assert texts(read(data.replace(b"\n", b"\r"))) == texts(read(data.replace(b"\n", b"\r\n"))) == texts(read(data))


def test_a_wrong_character_set_and_raw_headers_lose_no_words():
    data = "Subject: Café\nContent-Type: text/plain; charset=us-ascii\n\nThe café in Orléans is closed.".encode()
    assert texts(read(data)) == ["Subject: Café", "The café in Orléans is closed."]


@pytest.mark.parametrize(
    ("markup", "expected"), [("<p>The full answer.</p>", "The full answer."), ("<img src='cid:a'>", "The plain one.")]
)
def test_one_version_of_the_body_is_read(markup, expected):
    message = build_message("The plain one.")
    message.add_alternative(markup, subtype="html")
    assert texts(read(message))[1:] == [expected]


def test_text_after_an_attachment_and_a_forwarded_messages_attachments_are_read():
    forwarded = build_message("See the note.", "Cover")
    note = pdf_of("Cover sheet.", "Cover is two million.")
    forwarded.add_attachment(note, "application", "octet-stream", filename="note été.pdf")
    message = build_message("Before.")
    message.add_attachment(forwarded)
    message.add_attachment("After.", disposition="inline")
    message.add_attachment(b"\x30\x82", "application", "pkcs7-signature", filename="smime.p7s")
    reading = read(message)
    assert (reading.status, texts(reading)[1:3]) == ("read", ["Before.", "After."])
    cover = passage_with(reading, "two million")
    assert (cover.attachment, cover.page) == ("message 2.eml/note été.pdf", 2)
    assert len({(passage.start, passage.end) for passage in reading.passages}) == len(reading.passages)


def test_a_locked_attachment_is_a_gap_of_the_message():
    message = build_message("Prices attached.")
    message.add_attachment(pdf_of("Prices.", password="x"), "application", "pdf", filename="prices.pdf")
    reading = read(message)
    assert (reading.status, kinds(reading)) == ("partial", ["locked"])
    assert "prices.pdf" in reading.gaps[0].detail


def test_a_cut_off_or_encrypted_message_is_not_passed_as_read():
    message = build_message("First part.")
    message.add_attachment("Second part. " * 20, filename="b.txt")
    assert kinds(read(message.as_bytes()[:-150])) == ["damaged"]
    assert kinds(read(build_message(b"\x30\x82", maintype="application", subtype="pkcs7-mime"))) == ["locked"]


@pytest.mark.parametrize(
    ("body", "subtype"),
    [
        ("> You will delete it\n> in 30 days.\nWe cannot.", "plain"),
        ("<blockquote type=cite>You will delete it in 30 days.</blockquote>We cannot.", "html"),
        ("<blockquote class=gmail_quote><p>You will delete it in 30 days.</blockquote>We cannot.", "html"),
    ],
)
def test_a_quoted_message_does_not_pass_for_the_reply(body, subtype):
    reading = read(build_message(body, subtype=subtype))
    assert texts(reading)[1:] == ["> You will delete it in 30 days.", "We cannot."]
    assert reading.passages[1].section == "Quoted message"


def test_each_passage_of_a_long_quotation_is_marked():
    quoted = texts(read(build_message("> You will delete all of it.\n" * 90)))[1:]
    assert len(quoted) > 1
    assert all(text.startswith("> You") for text in quoted)


def test_a_word_broken_by_a_soft_line_break_is_whole():
    message = build_message("We do not in \ndemnify  \nanyone.", params={"format": "flowed", "delsp": "yes"})
    assert texts(read(message))[-1] == "We do not indemnify anyone."


@pytest.mark.parametrize(
    ("header", "subtype"),
    [
        ("\n-----Original Message-----\nFrom: Buyer\n\n", "plain"),
        ("\n________________\nFrom: Buyer <b@customer.example>\nSent: Monday\nTo: Desk\nSubject: Data\n\n", "plain"),
        ("\nVon: Einkauf\nGesendet: Montag\nAn: Desk\nBetreff: Daten\n", "plain"),
        ("\n\nOn Mon, 2 Mar 2026, Buyer wrote:\n\n", "plain"),
        ("<div style='border-top:solid'><p><b>From:</b> Buyer<br><b>Sent:</b> Monday<br><b>To:</b> Desk</div>", "html"),
        ("<p><b>De :</b> Achats<p><b>Envoyé :</b> lundi<p><b>Objet :</b> Données<p>", "html"),
        ("<table><tr><td>From:<td>Buyer<tr><td>Date:<td>Monday<tr><td>Subject:<td>Data</table>", "html"),
        ("<hr><div id=x_divRplyFwdMsg>Από: Buyer</div>", "html"),
    ],
)
def test_history_without_quote_delimiters_is_marked(header, subtype):
    reading = read(build_message(f"We cannot agree.{header}You delete it in 30 days.", subtype=subtype))
    reply, demand = passage_with(reading, "cannot agree"), passage_with(reading, "You delete")
    assert (reply.section, reply.text[:2], demand.section, demand.text[:2]) == (None, "We", "Quoted message", "> ")
    assert reading.status == "read"


@pytest.mark.parametrize(
    "body",
    [
        "The window is:\nFrom: 1 May\nTo: 3 May\n\nWe delete it.",
        "On Mon, 2 Mar 2026, Buyer wrote:\n> Do you delete it?\n\nWe delete it.",
    ],
)
def test_the_senders_own_text_is_not_marked_as_history(body):
    assert passage_with(read(build_message(body)), "We delete").section is None


def test_plain_version_is_not_read_when_all_html_text_is_hidden():
    message = build_message("Answer yes.")
    message.add_alternative("<p style='color:white'>Answer yes.</p>", subtype="html")
    assert texts(read(message))[1:] == []
