"""How files are to be read."""

import codecs
import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from wakeline.connectors.files.storage import Located
from wakeline.contracts.options import Seconds
from wakeline.contracts.source import Source
from wakeline.formats.sniffing import EXTENSIONS


class FileOptions(Located, Source):
    format: Literal["parquet", "csv", "json", "gpx", "excel", "nmea", "gtfs", "text"] | None = None
    """The format, if neither the extension nor the first bytes tell it. `text` gives each line as `line`."""
    separator: str | None = None
    """CSV: the character between cells, if it is not a comma, a semicolon, a tab or a bar."""
    encoding: str | None = None
    """The encoding of text, if it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: str | None = None
    """Excel: the sheet to read. The default is the one with the most rows."""
    row_interval: Seconds | None = None
    """For a file with no times: take its lines to be this far apart, counting from 1970."""
    follow: bool = False
    """Go on reading each file that appears in the folder, for ever, as a live input."""
    settle: Seconds = Field("2s", validate_default=True)
    """With `follow`: how long a file has to stay unchanged before it is read."""

    @field_validator("format", mode="before")
    @classmethod
    def _by_extension(cls, format: Any) -> Any:
        return EXTENSIONS.get(format) or format if isinstance(format, str) else format

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        separator = "\t" if separator in ("tab", "\\t") else separator
        if separator is not None and not re.fullmatch(r"[\t !#-/:-@\[-`{-~]", separator):
            raise ValueError("give one punctuation mark, a space or 'tab'")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"'{encoding}' is unknown. Give one such as cp1251 or latin-1") from None
        return encoding and codecs.lookup(encoding).name

    @model_validator(mode="after")
    def _check_following(self) -> Self:
        if "settle" in self.model_fields_set and not self.follow:
            raise ValueError("`settle` needs `follow`")
        if self.row_interval and self.follow:
            raise ValueError("`row_interval` would start each file's times again, so it cannot be used with `follow`")
        return self

    @property
    def finite(self) -> bool:
        return not self.follow

    def identity(self) -> dict[str, Any]:
        return {name: value for name, value in super().identity().items() if name != "settle"}
