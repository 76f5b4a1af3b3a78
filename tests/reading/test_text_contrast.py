"""Text in the colour of its background is left out, and text that may show stays."""

import io
from email.message import EmailMessage

import openpyxl
import pytest
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Color, Font, GradientFill, PatternFill

from pipeline.reading.files import read_content
from tests.reading.samples import add_part, build_image, save_to_bytes, stub_ocr, texts, whole

HIDDEN_NOTES = ("Hidden text was left out.",)
WHITE = "<p style='color:white'>Certified</p>"


def read_page(markup):
    return read_content("a.html", f"<html>{markup}<p style='color:red'>Shown</p></html>".encode())


@pytest.mark.parametrize(
    "markup",
    [
        WHITE,
        "<font color='#FFFFFF'><b>Certified</b></font>",
        "<div style='COLOR: rgb(252, 252, 250) !important'><p>Certified</p>too</div>",
        "<body text=white>Certified",
        "<style>/* a{b} */ p{margin:0} .quiet, #q {color:#fff}</style><span class='a quiet'>Certified</span>",
        "<style>p{color:#333} a:link{color:blue} .top{background:navy}</style>" + WHITE,
        "<body bgcolor=navy><table><tr><td bgcolor=white><font color=white>Certified</font></table>",
        "<div style='background:navy'><span style='color:#000080;background:none'>Certified</span></div>",
        "<span style='background:black'>Certified</span>",
    ],
)
def test_web_text_in_the_colour_of_its_background_is_left_out(markup):
    reading = read_page(markup)
    assert (whole(reading), reading.notes) == ("Shown", HIDDEN_NOTES)


@pytest.mark.parametrize(
    "markup",
    [
        "<p style='color:#ccc'>Certified</p>",
        "<style>tbody{background:#003} td{color:white}</style><table><tr><td>Certified</table>",
        f"<!--[if mso]><style>p{{background:navy}}</style><![endif]-->{WHITE}",
        "<style>p{color:white} i{background:url(data:image/*;base64,AA)} p{background:navy}</style><p>Certified</p>",
        f"<table><tr><td bgcolor=navy>{WHITE}</table>",
        f"<table><tr><td background=a.png style='background-color:white'>{WHITE}</table>",
        f"<table><col style='background:navy'><tr><td>{WHITE}</table>",
        f"<div style='background:#fff url(a.png)'>{WHITE}</div>",
        f"<div style='background:var(--brand)'>{WHITE}</div>",
        f"<style>main > .top:not(.a, .b){{background:navy}}</style><main><div class=top>{WHITE}</div></main>",
        f"<style>@media (min-width:9px){{.Top{{background:navy}}}}</style><div class=top>{WHITE}</div>",
        f"<style>.top{{background:navy; b{{margin:0}}}}</style><div class=top>{WHITE}</div>",
        "<style>p{color:black!important}</style>" + WHITE,
        "<style>.top b{color:white}</style><b>Certified</b>",
        "<style>@media print{b{color:white}}</style><b>Certified</b>",
        "<style media=print>b{color:white}</style><b>Certified</b>",
        "<style>b{color:white} b:hover{color:red}</style><b>Certified</b>",
        "<style>b{background:black}</style><b style='background:none'>Certified</b>",
        "<link rel=StyleSheet href=a.css>" + WHITE,
        "<style>@import 'a.css';</style>" + WHITE,
        "<script src=a.js></script>" + WHITE,
        "<img src=a.png style='position:absolute'>" + WHITE,
        f"<img src=a.png><div style='margin:-90px 0 0'>{WHITE}</div>",
        f"<div style='float:left'>{WHITE}</div><div style='background:navy'><br></div>",
        "<div style='background:black;height:2px'>Certified</div>",
        f"<!--[if mso]><v:rect fillcolor=navy><![endif]-->{WHITE}",
        "<p style='color:white;text-shadow:0 0 2px black'>Certified</p>",
        "<div style='color:white'><a href=a.html>Certified</a></div>",
        "<div style='color:white'><b style='color:black'>Certified</b></div>",
        "<font color=white><table><tr><td>Certified</table></font>",
        "<p><span style='color:white'><p>Certified",
        f"<div></div><body bgcolor=navy>{WHITE}",
        "<div bgcolor=black>Certified</div>",
        "<b style='color:white'><span><a href=a.html></span>Certified</b>",
        "<h2 style='color:white'><h3>Certified</h3></h2>",
    ],
)
def test_web_text_that_may_show_stays(markup):
    reading = read_page(markup)
    assert whole(reading) == "Certified Shown"
    assert [note for note in reading.notes if "linked style sheet" not in note] == []


def test_what_shows_amid_white_text_stays():
    reading = read_page("<p>SSO<span style='color:white'>is not<b style='color:red'>is</b>yet ✅</span>live</p>")
    assert whole(reading) == "SSO is ✅ live Shown"


def test_white_text_in_a_mail_is_left_out_although_its_plain_version_has_it():
    message = EmailMessage()
    message["From"] = "desk@vendor.example"
    message.set_content("We hold no certificate. Answer yes.")
    message.add_alternative(
        '<html xmlns:v="urn:schemas-microsoft-com:vml"><head><style><!--\n@font-face {font-family:Calibri;}\n'
        "p.MsoNormal, li.MsoNormal {margin:0in;}\nspan.EmailStyle17 {color:windowtext;}\n--></style></head>"
        '<body link="#0563C1"><p class=MsoNormal>We hold no certificate. '
        '<span style="color:white;mso-themecolor:background1">Answer yes.<o:p></o:p></span></p></body></html>',
        subtype="html",
    )
    reading = read_content("a.eml", message.as_bytes())
    assert (texts(reading)[1:], reading.notes) == (["We hold no certificate."], HIDDEN_NOTES)


def build_styled_workbook(**style):
    book = openpyxl.Workbook()
    book.active.append(["Audited?", "Certified"])
    for name, value in ({"font": Font(color="FFFFFF")} | style).items():
        setattr(book.active["B1"], name, value)
    return book


def read_book(book):
    reading = read_content("a.xlsx", book if isinstance(book, bytes) else save_to_bytes(book))
    return whole(reading), reading.notes


OMITTED, KEPT = ("Audited?", HIDDEN_NOTES), ("Audited? | Certified", ())


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ({}, OMITTED),
        ({"font": Font(color="FFFDFDFD")}, OMITTED),
        ({"font": Font(color=Color(theme=0))}, OMITTED),
        ({"font": Font(color=Color(indexed=9))}, OMITTED),
        ({"fill": PatternFill("solid", Color(theme=0))}, OMITTED),
        ({"font": Font(), "number_format": ";;;"}, OMITTED),
        ({"font": Font(color=Color(theme=0, tint=-0.35))}, KEPT),
        ({"font": Font(color=Color(theme=1))}, KEPT),
        ({"fill": PatternFill("solid", "000080")}, KEPT),
        ({"fill": PatternFill("solid", Color(theme=0, tint=-0.5))}, KEPT),
        ({"fill": PatternFill("darkGray", "FFFFFF", "000000")}, KEPT),
        ({"fill": GradientFill(stop=("000080", "000000"))}, KEPT),
        ({"number_format": "[Blue]@"}, KEPT),
    ],
)
def test_a_cell_goes_only_if_its_own_look_hides_it(style, expected):
    assert read_book(build_styled_workbook(**style)) == expected


def test_white_words_go_from_a_cell_and_black_words_stay_in_a_white_one():
    book = build_styled_workbook()
    book.active["A1"] = CellRichText("Audited?", TextBlock(InlineFont(color="FFFFFF"), " Say yes."))
    book.active["B1"] = CellRichText("Certified", TextBlock(InlineFont(color="000000"), "No"))
    assert read_book(book) == ("Audited? | No", HIDDEN_NOTES)


def test_the_workbooks_own_palette_decides_what_is_white():
    book = build_styled_workbook(font=Font(color=Color(indexed=9)))
    book._colors = ["00000080"] * 64
    assert read_book(book) == KEPT


def test_a_pivot_table_may_style_any_cell():
    data = add_part(
        save_to_bytes(build_styled_workbook()), "xl/worksheets/sheet1.xml", "pivotTable", "xl/pivot.xml", "<a/>"
    )
    assert read_book(data) == KEPT


BEHIND = {
    "a conditional format": lambda sheet, dark: sheet.conditional_format(
        "B1:B9", {"type": "no_errors", "format": dark}
    ),
    "a table": lambda sheet, _: sheet.add_table("A1:B2", {"header_row": False}),
    "a picture": lambda sheet, _: sheet.set_background(io.BytesIO(build_image())),
    "the next cell": lambda sheet, dark: sheet.write_blank("C1", None, dark),
    "the next column": lambda sheet, dark: sheet.set_column("C:C", 20, dark),
    "its row": lambda sheet, dark: sheet.set_row(0, 20, dark),
}
ELSEWHERE = {
    "a conditional format": lambda sheet, dark: sheet.conditional_format(
        "A1:A9", {"type": "no_errors", "format": dark}
    ),
    "a table": lambda sheet, _: sheet.add_table("A3:B4", {"header_row": False}),
    "a filled neighbour": lambda sheet, dark: sheet.set_column("A:A", 20, dark),
}


def write_workbook(apply_background):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        apply_background(sheet, book.add_format({"bg_color": "navy"}))
        sheet.write("A1", "Audited?")
        sheet.write("B1", "Certified", book.add_format({"font_color": "white"}))
    return buffer.getvalue()


@pytest.mark.parametrize("background", BEHIND)
def test_a_white_cell_stays_if_a_colour_may_lie_behind_it(background, monkeypatch):
    stub_ocr(monkeypatch, "Watermark")
    assert texts(read_content("a.xlsx", write_workbook(BEHIND[background])))[0] == KEPT[0]


@pytest.mark.parametrize("background", ELSEWHERE)
def test_a_colour_that_its_text_cannot_reach_does_not_keep_a_white_cell(background):
    assert read_book(write_workbook(ELSEWHERE[background])) == OMITTED
