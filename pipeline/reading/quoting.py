"""Marks the earlier message in a reply, so that the other party's words are not attributed to the sender."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from pipeline.reading.marking import mark_blocks
from pipeline.reading.splitting import Block

_SECTION = "Quoted message"
HISTORY_START = Block("", section=_SECTION)  # every block after it is quoted

_QUOTE_PREFIX = re.compile(r"(?:> ?)*")
_LOOKAHEAD_BLOCK_COUNT = 6
_FROM = "From|Von|De|Van|Da|Från|Fra|Od|De la|Από|מאת|من|Lähettäjä|Feladó|Kimden|От|Від|差出人|发件人|寄件者|보낸 사람"
_DATE = (
    "Sent|Date|Gesendet|Datum|Envoyé|Enviado(?: el)?|Enviada(?: em)?|Fecha|Verzonden|Inviato|Data|Skickat|Sendt"
    "|Wysłano|Wysłane|Odesláno|Lähetetty|Elküldve|Gönderildi|Отправлено|Дата|Надіслано"
    "|Trimis|Στάλθηκε|נשלח|تم الإرسال|送信日時|发送时间|寄件日期|보낸 날짜"
)
_TO_OR_SUBJECT = (
    "To|Subject|An|Betreff|À|Objet|Para|Asunto|Assunto|Aan|Onderwerp|A|Oggetto|Till|Ämne|Til|Emne|Do|Temat|Komu"
    "|Předmět|Subiect|Θέμα|נושא|الموضوع|Aihe|Tárgy|Konu|Кому|Тема|宛先|件名|收件人|主题|主旨|제목"
)
_COLON = r"\*?[^\S\n]?[:：]"
_LINE_START = r"^[^\S\n]*+"
_LABEL = rf"\*?[^\W\d_][^\d\n:：.]{{0,20}}{_COLON}"
_ADDRESS = r"[\w.+-]@[\w-]+\.\w"
_TIME = r"(?<!\d)\d{1,2}[:.h]\d\d(?!\d)"
_YEAR = r"(?<!\d)20\d\d(?!\d)|\d[/.]\d\d?[/.]\d\d"
_TIMESTAMP_LINE = rf"(?=[^\n]{{0,200}}?(?:{_YEAR}))(?=[^\n]{{0,200}}?{_TIME})"
_SEPARATOR_WORDS = (
    "Or[iy]gin|Forward|Ursprüng|Weitergeleitet|transféré|reenviad|encaminhad|inoltrat|Oorspronk|Doorgestuurd|Ursprung"
    "|Oprindel|Opprinnel|Alkuperäi|Původní|Eredeti|Исходн|Пересыла|原始|元の|転送|원본"
)
_WROTE = (
    "wrote|writes|schrieb|a écrit|escribió|escreveu|schreef|ha scritto|skrev|pisze|napisał|napsal|kirjoitti|írta"
    "|a scris|yazdı|написа|пишет|έγραψε|写道|寫道|작성|書きました"
)
# In a header of an unknown language, the sender's line is followed by the date's, and by two more.
_LABELED_LINES = rf"(?!{_TIMESTAMP_LINE}){_LABEL}[^\n]*\n\s*{_TIMESTAMP_LINE}(?:{_LABEL}[^\n]*\n\s*){{2}}{_LABEL}"
_UNDATED_HEADER = r"From:[^\n]*\n\s*To:[^\n]*\n\s*(?:Cc:[^\n]*\n\s*)?Subject:"
_HISTORY_HEADER = re.compile(
    rf"{_LINE_START}(?:-{{2,}}+[^\n-]{{0,20}}?(?:{_SEPARATOR_WORDS})[^\n-]{{0,25}}--"
    rf"|\*?(?:{_FROM}){_COLON}(?! *\d+\b[^\n@]*$)(?=[\s\S]{{0,2000}}?{_LINE_START}\*?(?:{_DATE}){_COLON})"
    rf"(?=[\s\S]{{0,2000}}?{_LINE_START}\*?(?:{_TO_OR_SUBJECT}){_COLON})"
    rf"|(?:(?=[^\n]{{0,200}}?{_ADDRESS})|[_-]{{10,}}+\s+)(?:{_LABELED_LINES}|{_UNDATED_HEADER})"
    # Lotus Notes writes its labels without colons.
    rf"|[^\n]{{1,80}}\n{_TIMESTAMP_LINE}[^\n]*\s+To\s[\s\S]{{0,500}}?{_LINE_START}cc\s[\s\S]{{0,500}}?^Subject\s)",
    re.IGNORECASE | re.MULTILINE,
)
_ATTRIBUTION = re.compile(
    rf"{_LINE_START}(?:(?:On|Am|Le|El|Op|Il|Em|Den) [^\d\n]{{0,30}}\d[\s\S]{{0,200}}?(?:{_WROTE})[^\n]{{0,100}}[:：]"
    rf"|(?:{_TIMESTAMP_LINE}|(?=[^\n]{{0,200}}?{_ADDRESS}))[^\n]{{0,200}}?(?:{_WROTE})[^\n]{{0,100}}(?:[:：]|---)"
    rf"|{_TIMESTAMP_LINE}[^\n]{{0,200}}?{_ADDRESS}[\w.-]*+>[^\n]{{0,40}}(?:[:：]|>>>))[^\S\n]*$",
    re.MULTILINE,
)
# These also occur in the sender's own text, as a memo, an event's details or before a short quotation.
_POSSIBLE_HEADER = re.compile(rf"{_LINE_START}(?:{_LABELED_LINES}|{_UNDATED_HEADER})", re.MULTILINE)
_POSSIBLE_ATTRIBUTION = re.compile(rf"^[^\n]{{1,60}}(?:{_WROTE})\s?[:：][^\S\n]*$", re.MULTILINE)


def mark_quoted(blocks: Iterable[Block]) -> Iterator[Block]:
    for is_marked, group in groupby(blocks, lambda block: block.section == _SECTION):
        yield from group if is_marked else (block._replace(section=_SECTION) for block in mark_blocks(group, ">"))


def mark_history(blocks: list[Block]) -> list[Block]:
    """Mark everything from the header of an earlier message onwards. Outlook does not delimit it in any other way.

    After text that is only possibly such a header, the blocks have `layout_uncertain` set instead.
    """
    own_blocks: list[Block] = []
    is_uncertain = False
    for index, block in enumerate(blocks):
        if (offset := _find_header_offset(blocks, index, _HISTORY_HEADER, _ATTRIBUTION)) is not None:
            history = [block._replace(text=block.text[offset:]), *blocks[index + 1 :]]
            last_own = block._replace(text=block.text[:offset], layout_uncertain=block.layout_uncertain or is_uncertain)
            return [*own_blocks, last_own, *mark_quoted(history)]
        is_uncertain |= _find_header_offset(blocks, index, _POSSIBLE_HEADER, _POSSIBLE_ATTRIBUTION) is not None
        own_blocks.append(block._replace(layout_uncertain=True) if is_uncertain else block)
    return own_blocks


def split_plain_body(text: str) -> Iterator[Block]:
    for is_quoted, lines in groupby(text.split("\n"), _has_quote_prefix):
        if is_quoted:
            yield from mark_quoted(_split_paragraphs(_QUOTE_PREFIX.sub("", line, count=1) for line in lines))
        else:
            yield from _split_paragraphs(lines)


def _find_header_offset(
    blocks: list[Block], index: int, header_pattern: re.Pattern[str], attribution_pattern: re.Pattern[str]
) -> int | None:
    block = blocks[index]
    if block.section == _SECTION:
        return 0 if block == HISTORY_START else None
    following = [other for other in blocks[index + 1 : index + 1 + _LOOKAHEAD_BLOCK_COUNT] if other.text.strip()]
    header = header_pattern.search("\n".join([block.text, *(other.text[:500] for other in following)]))
    if header and header.start() < len(block.text):
        return header.start()
    # Where the quotation is delimited, the reply may continue after it.
    is_delimited = any(other.section == _SECTION for other in following[:1])
    attribution = None if is_delimited else attribution_pattern.search(block.text)
    return attribution.start() if attribution else None


def _has_quote_prefix(line: str) -> bool:
    """GroupWise encloses its attribution line in `>>>`, and does not prefix the message after it."""
    return line.startswith(">") and not (line.startswith(">>> ") and _ATTRIBUTION.match(line) and line.endswith(">>>"))


def _split_paragraphs(lines: Iterable[str]) -> Iterator[Block]:
    return map(Block, "\n".join(lines).split("\n\n"))
