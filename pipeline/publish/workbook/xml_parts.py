"""The fixed XML of an XLSX file (ECMA-376): styles, the frame of a sheet, and the package. No user's text is here."""

from collections.abc import Mapping, Sequence
from enum import Enum

_HEAD = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_OPENXML = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_OPENXML}/spreadsheetml/2006/main"'
_RELATIONS = f"{_OPENXML}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"


class Style(Enum):
    """Indexes into `cellXfs` below."""

    TEXT, WRAPPED, HEADER, INPUT, DATE, PASS, FAIL, UNDECIDED, WAIVED = range(1, 10)

    def __init__(self, index: int) -> None:
        self.attribute = f' s="{index}"'


def _render_fill(colour: str) -> str:
    return f'<fill><patternFill patternType="solid"><fgColor rgb="FF{colour}"/></patternFill></fill>'


def _render_format(
    number: int = 0, font: int = 0, fill: int = 0, border: int = 0, wrap: int = 0, quote: int = 0
) -> str:
    return (
        f'<xf numFmtId="{number}" fontId="{font}" fillId="{fill}" borderId="{border}" xfId="0" quotePrefix="{quote}" '
        'applyNumberFormat="1" applyFont="1" applyFill="1" applyBorder="1" applyAlignment="1">'
        f'<alignment vertical="top" wrapText="{wrap}"/></xf>'
    )


_EDGES = "".join(f'<{e} style="thin"><color rgb="FFD9D9D9"/></{e}>' for e in ("left", "right", "top", "bottom"))
# quotePrefix keeps "=1+1" text even after someone edits the cell. Input cells have the text format (49), or Excel
# would make a date of "1-2".
_STYLES = f"""<styleSheet {_MAIN}>
<numFmts count="1"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>
<font><b/><sz val="11"/><color rgb="FFFFFFFF"/><name val="Calibri"/></font></fonts>
<fills count="8"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>
{"".join(map(_render_fill, ("1F3A5F", "FFF9DB", "D5F0DC", "FAD4D4", "FDE9C8", "DDE3F5")))}</fills>
<borders count="2"><border/><border>{_EDGES}</border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="10">{_render_format()}{_render_format(quote=1)}{_render_format(wrap=1, quote=1)}
{_render_format(font=1, fill=2, quote=1)}
{_render_format(number=49, fill=3, border=1, wrap=1)}{_render_format(number=164)}
{"".join(_render_format(fill=fill, quote=1) for fill in range(4, 8))}</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"""


def get_column_letters(number: int) -> str:
    """1 is A, 27 is AA."""
    before, last = divmod(number - 1, 26)
    return (get_column_letters(before) if before else "") + chr(ord("A") + last)


def render_sheet_start(widths: Sequence[int], frozen_columns: int, *, is_selected: bool) -> str:
    split = f'xSplit="{frozen_columns}" activePane="bottomRight"' if frozen_columns else 'activePane="bottomLeft"'
    columns = "".join(
        f'<col min="{n}" max="{n}" width="{width}" customWidth="1"/>' for n, width in enumerate(widths, 1)
    )
    return (
        f'{_HEAD}<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0" tabSelected="{is_selected:d}">'
        f'<pane {split} ySplit="1" topLeftCell="{get_column_letters(frozen_columns + 1)}2" state="frozen"/>'
        f"</sheetView></sheetViews><cols>{columns}</cols><sheetData>"
    )


def render_sheet_end(area: str, row_count: int, is_filtered: bool, choices: Mapping[int, Sequence[str]]) -> str:
    """`choices` has the options of each drop-down, by column number."""
    xml = "</sheetData>"
    if is_filtered:
        xml += f'<autoFilter ref="{area.replace("$", "")}"/>'
    if choices:
        lists = "".join(
            f'<dataValidation type="list" allowBlank="1" showErrorMessage="1" '
            f'sqref="{get_column_letters(number)}2:{get_column_letters(number)}{max(row_count, 2)}">'
            f'<formula1>"{",".join(options)}"</formula1></dataValidation>'
            for number, options in choices.items()
        )
        xml += f'<dataValidations count="{len(choices)}">{lists}</dataValidations>'
    return xml + "</worksheet>"


def render_package(filters: Mapping[str, str | None]) -> dict[str, str]:
    """Every part but the sheets, by path. `filters` has each sheet's name, in order, and the area of its filter."""
    targets = {f"worksheets/sheet{number}.xml": "worksheet" for number in range(1, len(filters) + 1)}
    targets["styles.xml"] = "styles"
    sheets = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="rId{n}"/>' for n, name in enumerate(filters, 1))
    names = "".join(
        f'<definedName name="_xlnm._FilterDatabase" localSheetId="{n}" hidden="1">\'{name}\'!{area}</definedName>'
        for n, (name, area) in enumerate(filters.items())
        if area
    )
    overrides = "".join(
        f'<Override PartName="/xl/{path}" ContentType="{_TYPE}.{kind}+xml"/>'
        for path, kind in {"workbook.xml": "sheet.main", **targets}.items()
    )
    contents = {
        "[Content_Types].xml": f'<Types xmlns="{_OPENXML}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
        "_rels/.rels": _render_relationships({"xl/workbook.xml": "officeDocument"}),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{sheets}</sheets>{names and f'<definedNames>{names}</definedNames>'}</workbook>",
        "xl/_rels/workbook.xml.rels": _render_relationships(targets),
        "xl/styles.xml": _STYLES,
    }
    return {path: _HEAD + xml for path, xml in contents.items()}


def _render_relationships(targets: Mapping[str, str]) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{path}"/>'
        for number, (path, kind) in enumerate(targets.items(), 1)
    )
    return f'<Relationships xmlns="{_OPENXML}/package/2006/relationships">{links}</Relationships>'
