import pytest

from wakeline.formats.sniffing import format_of


@pytest.mark.parametrize(
    ("head", "format"),
    [
        (b'\xef\xbb\xbf{"a":1}\n', "json"),
        (b'at":51.5,"ok":true}\r\n{"lat":1}', "json"),
        (b"}", "json"),
        (b"Q001P000,0*76,1717243200", "nmea"),
        (b"43200*5E\\", "nmea"),
        (b"receiver 7\n!AIVDM,1,1", "nmea"),
        (b"speed*10,time,depth {m}\n1,2,3}\n", "csv"),
        (b"PAR1\x15\x04", "parquet"),
    ],
)
def test_a_format_is_told_from_its_first_bytes_even_in_the_middle_of_a_line(head, format):
    assert format_of(head) == format


def test_a_feed_is_never_taken_for_a_file_format():
    assert format_of(b"PAR1,0,2.35,48.85", ("json", "nmea")) == "csv"
