import pytest

pytest.importorskip("_meos_cffi", reason="this needs the 'meos' extra")
