"""Builds binary formats that no installed library writes."""

import struct
from itertools import count

from tests.reading.samples import zipped

_END, _FREE, _FAT_SECTOR = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD
_RELATIONSHIPS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'
)


def build_compound_file(tree):
    """`tree` maps names to bytes (under 4,096 each) or to nested trees."""
    entries, mini_stream, mini_table = [], bytearray(), []

    def add_entry(name, content, has_sibling):
        entries.append(entry := {"name": name, "type": 1, "sibling": _FREE, "child": _FREE, "start": _END, "size": 0})
        if isinstance(content, dict):
            entry["child"] = len(entries)
            for index, item in enumerate(content.items(), 1):
                add_entry(*item, index < len(content))
        else:
            sector_count = -(-len(content) // 64)
            entry |= {"type": 2, "size": len(content), "start": len(mini_table) if content else _END}
            mini_table.extend(build_chain(len(mini_table), sector_count))
            mini_stream.extend(content.ljust(64 * sector_count, b"\0"))
        entry["sibling"] = len(entries) if has_sibling else _FREE

    def build_chain(start, length):
        return [*range(start + 1, start + length), _END][:length]

    def append_sectors(data):
        start, length = len(table), -(-len(data) // 512)
        table.extend(build_chain(start, length))
        sectors.extend(data.ljust(512 * length, b"\0"))
        return start, length

    add_entry("Root Entry", tree, False)
    table, sectors = [_FAT_SECTOR], bytearray()
    entries[0] |= {"type": 5, "start": append_sectors(mini_stream)[0], "size": len(mini_stream)}
    mini_table_location = append_sectors(struct.pack(f"<{len(mini_table)}I", *mini_table))
    directory = b"".join(
        struct.pack(
            "<64sHBB3I",
            entry["name"].encode("utf-16-le"),
            2 * len(entry["name"]) + 2,
            entry["type"],
            1,
            _FREE,
            entry["sibling"],
            entry["child"],
        )
        + struct.pack("<36xIQ", entry["start"], entry["size"])
        for entry in entries
    )
    fields = (0x3E, 3, 0xFFFE, 9, 6, 0, 1, append_sectors(directory)[0], 0, 4096, *mini_table_location, _END, 0, 0)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x10I", *fields)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + bytes(sectors)


def build_msg_storage(properties, header_size):
    """`properties` maps property ids to text or bytes."""
    storage, directory = {}, bytes(header_size)
    for property_id, value in properties.items():
        value_type, data = (0x1F, value.encode("utf-16-le")) if isinstance(value, str) else (0x102, value)
        storage[f"__substg1.0_{property_id:04X}{value_type:04X}"] = data
        directory += struct.pack("<HH3I", value_type, property_id, 6, len(data), 0)
    return storage | {"__properties_version1.0": directory}


def build_xlsb(rows, hidden_row_index=None):
    """A cell that starts with `~` is struck out."""

    def encode_record(record_type, content=b""):
        prefix = [record_type] if record_type < 128 else [record_type & 127 | 128, record_type >> 7]
        return bytes([*prefix, len(content)]) + content

    def encode_string(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def encode_relationships(**targets):
        base = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        links = (
            f'<Relationship Id="r{index}" Type="{base}/{kind}" Target="{target}"/>'
            for index, (kind, target) in zip(count(1), targets.items(), strict=False)
        )
        return _RELATIONSHIPS.format("".join(links))

    sheet = encode_record(129) + encode_record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 1)) + encode_record(145)
    for row_index, row in enumerate(rows):
        sheet += encode_record(
            0, struct.pack("<IIH3BI", row_index, 0, 300, 0, 16 * (row_index == hidden_row_index), 0, 0)
        )
        for column, text in enumerate(row):
            sheet += encode_record(6, struct.pack("<II", column, text[0] == "~") + encode_string(text.lstrip("~")))
    fonts = b"".join(encode_record(43, struct.pack("<HH17x", 220, flags) + encode_string("Arial")) for flags in (0, 8))
    styles = b"".join(encode_record(47, struct.pack("<3H10x", 0, 0, font_index)) for font_index in (0, 1))
    sheet_entry = encode_record(156, struct.pack("<II", 0, 1) + encode_string("r1") + encode_string("Answers"))
    return zipped(
        {
            "_rels/.rels": encode_relationships(officeDocument="xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": encode_relationships(worksheet="worksheets/sheet1.bin", styles="styles.bin"),
            "xl/workbook.bin": encode_record(131)
            + encode_record(143)
            + sheet_entry
            + encode_record(144)
            + encode_record(132),
            "xl/styles.bin": fonts + encode_record(617, struct.pack("<I", 2)) + styles + encode_record(618),
            "xl/worksheets/sheet1.bin": sheet + encode_record(146) + encode_record(130),
        }
    )
