"""A sheet of an Excel workbook, as calamine reads it."""

import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zoo import extras
from zoo.corpora.formats.cells import Row
from zoo.corpora.lines import one_line
from zoo.errors import CorpusError, ZooWarning

MAX_UNPACKED_BYTES = 500_000_000


def is_workbook(path: Path) -> bool:
    if not path.is_file() or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except zipfile.BadZipFile:  # the reader of text will say so
        return False


def workbook_rows(path: Path) -> Iterator[Row]:
    """The rows of the first sheet that shows any, but for those that are wholly empty."""
    calamine = extras.require("python_calamine", extra="documents", purpose="A workbook")
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise CorpusError(f"{path} unpacks to over {MAX_UNPACKED_BYTES:,} bytes; save it as CSV.")
    try:
        with path.open("rb") as file:
            workbook = calamine.CalamineWorkbook.from_filelike(file)
        shown = [
            metadata.name
            for metadata in workbook.sheets_metadata
            if metadata.visible == calamine.SheetVisibleEnum.Visible
        ]
        sheets = [sheet for sheet in map(workbook.get_sheet_by_name, shown) if sheet.start]
    except calamine.CalamineError as error:
        raise CorpusError(f"{path} cannot be read as a workbook: {error}.") from None
    if others := ", ".join(repr(sheet.name) for sheet in sheets[1:]):
        warnings.warn(f"{path}: only the sheet {sheets[0].name!r} is read, not {others}.", ZooWarning, stacklevel=2)
    for number, values in enumerate(sheets[0].to_python(skip_empty_area=False) if sheets else (), start=1):
        if any(cells := list(map(_text, values))):
            yield number, cells


def _text(value: Any) -> str:
    """Excel keeps every number as a float."""
    return one_line(str(int(value) if isinstance(value, float) and value.is_integer() else value)).strip()
