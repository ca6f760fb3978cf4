"""A file as people save or type it gives the rows of the clean one."""

import bz2
import gzip
import re

import pyarrow
import pytest
from connectors.file_support import CLEAN, ROWS, TABLE, read_with_rejects, saved

HEADER, BODY = CLEAN.split("\n", 1)
VARIANTS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "a separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "a title": "Fleet positions, June,,,,\nExported: 2024-06-14\n,,,,,\n" + CLEAN,
    "comments": "# from the harbour office\n# columns: time, lon, lat\n" + CLEAN,
    "a header that is a comment": "# " + CLEAN,
    "the header again": CLEAN.replace("\n7,", f"\n{HEADER}\n7,"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "other case and spacing": " MMSI ,Time Stamp,LONGITUDE,Latitude,Name,SOG\n" + BODY,
    "spaces after commas": CLEAN.replace(",", ", "),
    "everything quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "a comma at each end": CLEAN.replace("\n", ",\n"),
    "a comma at the end of each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "words for nothing": CLEAN.replace("Bo,", "Bo,N/A"),
    "day first": CLEAN.replace("2024-06-13T", "13/06/2024 ").replace("Z", ""),
    "month first": CLEAN.replace("2024-06-13T", "6/13/2024 ").replace("Z", ""),
    "spreadsheet serial dates": CLEAN.replace("2024-06-13T12:00:00Z", "45456.5")
    .replace("2024-06-13T12:00:30Z", "45456.5003472222")
    .replace("2024-06-13T13:05:00Z", "45456.5451388889"),
    "ids as pandas writes them": CLEAN.replace("\n7,", "\n7.0,"),
    "degrees and minutes": CLEAN.replace("11.25,55.5", "11°15'E,N 55° 30' 00\"").replace("-0.5", "0.5 W"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "zstandard": pyarrow.compress(CLEAN.encode(), "zstd", asbytes=True),
    "json lines": TABLE.write_ndjson(),
    "json lines from powershell": TABLE.write_ndjson().replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_rows_are_those_of_the_clean_file(tmp_path, variant):
    rows, rejects = read_with_rejects(saved(tmp_path / "export.txt", VARIANTS[variant]))
    assert (rows.rows(), rejects) == (ROWS, [])


def test_a_point_beside_decimal_commas_is_never_guessed(tmp_path):
    rows, _ = read_with_rejects(saved(tmp_path / "a.csv", "lon;lat;clear;unclear\n1,5;2,5;1.234,5;9.400\n"))
    assert rows.row(0) == (1.5, 2.5, 1234.5, "9.400")


@pytest.mark.parametrize("damaged", [0, 1, 2])
def test_a_damaged_byte_changes_only_its_own_character(tmp_path, damaged):
    lines = [b"1," + "Læsø".encode() + b"\xff" * (n == damaged) + b"\n" for n in range(3)]
    rows, _ = read_with_rejects(saved(tmp_path / "a.csv", b"n,name\n" + b"".join(lines)))
    assert rows["name"].to_list() == ["Læsø" + "ÿ" * (n == damaged) for n in range(3)]


def test_other_encodings_and_separators_can_be_named(tmp_path):
    path = saved(tmp_path / "a.csv", CLEAN.replace("Læsø", "Нева").replace(",", " ").encode("cp1251"))
    rows, _ = read_with_rejects(path, encoding="cp1251", separator=" ")
    assert rows["name"].to_list() == ["Нева", "Anna", "Bo"]
