"""Formats the text of users and documents for a prompt. It is escaped wherever it goes inside a tag."""

from collections.abc import Sequence
from html import escape
from itertools import groupby

from pipeline.domain.documents import PageImage
from pipeline.domain.questions import Question
from pipeline.domain.tasks import CheckItem, Quote, Source
from pipeline.domain.values import get_answer_type

_MAX_LISTED_PASSAGE_CHARACTERS = 60


def format_element(tag: str, text: str, **attributes: str | None) -> str:
    """Return nothing for an empty `text`."""
    return f"<{tag}{_format_attributes(**attributes)}>{escape(text, quote=False)}</{tag}>" if text else ""


def format_system_prompt(base: str, instructions: str, questions: Sequence[Question] = ()) -> str:
    guidance = [format_element("guidance", question.guidance, **{"for": question.id}) for question in questions]
    additions = list(filter(None, [format_element("instructions", instructions), *guidance]))
    return "\n".join([base, "\nFrom the reviewers:", *additions]) if additions else base


def format_ask_turn(questions: Sequence[Question], notes: str = "", *, with_answer_formats: bool = True) -> str:
    """Consecutive questions with one answer format share its description, where that is shorter."""
    lines = [format_element("notes", notes)] if notes else []
    for answer_format, grouped in groupby(questions, key=_get_answer_format if with_answer_formats else lambda _: ""):
        group = list(grouped)
        opening, closing = f"<each>Answer each of these as [{escape(answer_format, quote=False)}]", "</each>"
        if len(group) * len(answer_format) > len(opening + closing):
            lines += [opening, *[_format_question(question, "") for question in group], closing]
        else:
            lines += [_format_question(question, answer_format) for question in group]
    return "\n".join(lines)


def format_image_caption(source: Source, image: PageImage) -> str:
    """Passages carry no page numbers in a request, so the caption quotes the start of the page's first one."""
    passages = map(source.passages.__getitem__, source.passage_indexes)
    texts = (p.text for p in passages if (p.attachment, p.page) == (image.attachment, image.page))
    start = next(texts, "")[:_MAX_LISTED_PASSAGE_CHARACTERS]
    attributes = _format_attributes(
        source=source.title, attachment=image.attachment, page=str(image.page), starts=start
    )
    return f"<page_image{attributes}/>"


def format_check_turn(items: Sequence[CheckItem]) -> str:
    """Each quote appears once, under the first question that needs it, and each claim names the quotes it cites."""
    lines = []
    quote_ids: dict[Quote, str] = {}
    for question, numbered in groupby(enumerate(items, 1), key=lambda entry: entry[1].question):
        group = list(numbered)
        lines.append("<group>" + _describe_checked_question(question))
        for quote in (quote for _, item in group for quote in item.quotes):
            if quote not in quote_ids:
                quote_ids[quote] = f"q{len(quote_ids) + 1}"
                lines.append(_format_quote(quote, quote_ids[quote]))
        claim_texts = {item.text for _, item in group}
        other_claims = dict.fromkeys(text for _, item in group if not item.is_row for text in item.other_claims)
        lines += [format_element("also", text) for text in other_claims if text not in claim_texts]
        for number, item in group:
            text = f"The answer is: {item.text}" if item.is_answer else item.text
            claim = format_element("claim", text, id=f"c{number}")
            cites = " ".join(quote_ids[quote] for quote in item.quotes)
            marks = "<calculated/>" * item.calculated + "<row/>" * item.is_row
            lines.append(f"<item>{claim}<cites>{cites}</cites>{marks}</item>")
        lines.append("</group>")
    return "\n".join(lines)


def _format_attributes(**attributes: str | None) -> str:
    return "".join([f' {name}="{escape(value)}"' for name, value in attributes.items() if value])


def _get_answer_format(question: Question) -> str:
    return get_answer_type(question).description


def _get_wording(question: Question) -> str:
    return f"(After the question: {question.context}) {question.question}" if question.context else question.question


def _format_question(question: Question, answer_format: str) -> str:
    wording = _get_wording(question)
    return format_element("question", f"{wording} [{answer_format}]" if answer_format else wording, id=question.id)


def _describe_checked_question(question: Question) -> str:
    return (
        format_element("asked", _get_wording(question))
        + format_element("choices", " | ".join(question.choices))
        + format_element("columns", " | ".join(column.name for column in question.columns))
        + format_element("guidance", question.guidance)
    )


def _format_quote(quote: Quote, quote_id: str) -> str:
    attributes = _format_attributes(
        id=quote_id, source=quote.title, date=quote.date, type=quote.type, section=quote.section
    )
    parts = (("before", quote.before), ("text", quote.text), ("after", quote.after))
    return f"<quote{attributes}>{''.join([format_element(tag, text) for tag, text in parts])}</quote>"
