import pytest

from pipeline.reading.files import read_content
from tests.reading.samples import texts, whole

HEADER = (
    rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset2 Wingdings;}{\f2\fcharset204 Arial;}}"
    rb"{\colortbl;\red255\green255\blue255;\red0\green0\blue0;}{\*\revtbl{Unknown;}{Legal;}}"
)
CHECKBOX = rb"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}}"


def read_rtf(body):
    return read_content("a.rtf", HEADER + body + rb"\par}")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (rb"Pay in {\deleted\revauthdel1 ten}{\revised\revauth1 forty} days.", "Pay in forty days."),
        (rb"Caf\'e9 {\strike weekly} \v secret \v0 fees in C:\\v now.", "Café fees in C:\\v now."),
        (rb"Keep 30{\super\fs16 1} days from the 5{\super th}.", "Keep 30^1 days from the 5th."),
        (rb"10\super -4\nosupersub  and $9{\sub 5}", "10^-4 and $9_5"),
        (rb"Fee {\cf1 secret }{\cf2\chcbpat2 900 }{\cf1\highlight2 shown}", "Fee shown"),
        (rb"\trowd\clcbpat2\cellx900\cellx1800\intbl\cf1 Shown\cell Secret\cell\row\pard\plain End", "Shown End"),
        (rb"\trowd\clshdng10000\clcbpat1\cellx900\intbl\cf1 Shown\cell\row\pard\plain", "Shown"),
        (rb"{\f1 \'fe} Audited", "[x] Audited"),
        (rb"{\uc2\u8364\'80\'80 5 \u-10179??\u-8704??}{\f2\'e4\'e0}", "€ 5 😀да"),
        (rb"{\listtext\pard\plain Section 3.01\tab}\pard\ls1 Fees", "Section 3.01 Fees"),
        (CHECKBOX + b" Audited", "[x] Audited"),
        (rb"See {\field{\*\fldinst HYPERLINK a.html}{\fldrslt terms}}.{\*\bkmkstart name}", "See terms."),
        (rb"Paid{\super\chftn{\footnote\pard{\super\chftn} Working days.}}", "Paid[1] [Note 1] Working days."),
        (rb"Fees: {\shp{\*\shpinst{\sp{\sn shapeType}{\sv 202}}{\shptxt None are due.\par}}}", "Fees: None are due."),
    ],
)
def test_text_is_read_as_displayed(body, expected):
    reading = read_rtf(body)
    assert (whole(reading), reading.gaps) == (expected, ())


def test_headers_footers_and_comments_are_read_once():
    margins = rb"{\headerf Draft \'e9{\v  secret}\par}{\footer Page {\field{\*\fldinst PAGE}{\fldrslt 1}}\par}"
    reading = read_rtf(margins * 2 + rb"Fees.{\*\atnauthor Legal}\chatn{\*\annotation{\*\atnref 1}Too low.}")
    assert texts(reading) == ["Fees.", "Draft é", "Comment by Legal: Too low."]
