"""Selects the reader of a ZIP or OLE container from its entries."""

import io
import posixpath
import struct
from collections.abc import Sequence

from pipeline.domain.documents import Reading
from pipeline.reading import gaps
from pipeline.reading.archive import open_zip, read_archive
from pipeline.reading.contents import Attachment, Contents
from pipeline.reading.gaps import UnreadableError
from pipeline.reading.office.package import Package

_OTHER_FORMAT = gaps.create_unsupported_gap("The file is in a format that is not read.")
_EXCEL_DEFAULT_PASSWORD = "VelvetSweatshop"  # the password that Excel itself uses, and never asks for


def read_zip(data: bytes, passwords: Sequence[str]) -> Contents:
    archive = open_zip(data)
    package = Package(archive)
    main = next(iter(package.get_linked_parts("", "officeDocument")), "")
    if not main and "mimetype" not in package:
        if "[Content_Types].xml" in package or "Index/Document.iwa" in package:  # Visio, XPS, Pages, Numbers
            raise UnreadableError(_OTHER_FORMAT)
        return read_archive(archive, passwords)
    match posixpath.dirname(main) if main.endswith(".xml") else None:
        case "word":
            from pipeline.reading.office.word.document import read_word

            return read_word(package, main)
        case "xl":
            from pipeline.reading.office.sheets.workbook import read_workbook

            return read_workbook(package, main)
        case "ppt":
            from pipeline.reading.office.slides.presentation import read_slides

            return read_slides(package, main)
    if main.endswith("workbook.bin"):
        from pipeline.reading.office.sheets.xlsb import read_xlsb

        return read_xlsb(package, main)
    if not main and "content.xml" in package:
        from pipeline.reading.office.odf.document import read_opendocument

        return read_opendocument(package)
    if not main and "META-INF/container.xml" in package:
        from pipeline.reading.epub import read_epub

        return read_epub(package)
    raise UnreadableError(_OTHER_FORMAT)


def read_ole(data: bytes, passwords: Sequence[str]) -> Contents:
    """Read a legacy Office file, an encrypted current one, an Outlook message or an embedded object."""
    from olefile import OleFileIO

    with OleFileIO(io.BytesIO(data)) as ole:
        if ole.exists("EncryptedPackage"):
            if not ole.exists("EncryptionInfo"):
                raise UnreadableError(gaps.create_encrypted_gap("The file is protected by rights management."))
            return read_zip(_decrypt_package(data, passwords), passwords)
        if ole.exists("__properties_version1.0"):
            from pipeline.reading.outlook import read_outlook_message

            return read_outlook_message(ole)
        if ole.exists("WordDocument"):
            from pipeline.reading.office.doc.document import read_doc

            return read_doc(data)
        if ole.exists("PowerPoint Document"):
            from pipeline.reading.office.slides.ppt import read_ppt

            return read_ppt(data, ole)
        if name := next(filter(ole.exists, ("Workbook", "Book")), None):
            from pipeline.reading.office.sheets.xls import read_xls

            return read_xls(data, ole.openstream(name).read())
        if name := next(filter(ole.exists, ("CONTENTS", "Package")), None):
            return Contents(Reading(), [Attachment("contents", ole.openstream(name).read())])
        if ole.exists("\x01Ole10Native"):
            return Contents(Reading(), [_unpack_native_object(ole.openstream("\x01Ole10Native").read())])
    raise UnreadableError(_OTHER_FORMAT)


def _decrypt_package(data: bytes, passwords: Sequence[str]) -> bytes:
    from msoffcrypto import OfficeFile
    from msoffcrypto.exceptions import InvalidKeyError

    office_file = OfficeFile(io.BytesIO(data))
    for password in (*passwords, _EXCEL_DEFAULT_PASSWORD):
        try:
            office_file.load_key(password=password, verify_password=True)
        except InvalidKeyError:
            continue
        decrypted = io.BytesIO()
        office_file.decrypt(decrypted)
        return decrypted.getvalue()
    raise UnreadableError(gaps.create_locked_gap(passwords))


def _unpack_native_object(stream: bytes) -> Attachment:
    """After six bytes: its name, its path, four bytes, then a temporary path and the content, each after its size."""
    name, _, rest = stream[6:].split(b"\0", 2)
    (path_size,) = struct.unpack_from("<I", rest, 4)
    (size,) = struct.unpack_from("<I", rest, 8 + path_size)
    return Attachment(name.decode("cp1252", "replace"), rest[12 + path_size :][:size])
