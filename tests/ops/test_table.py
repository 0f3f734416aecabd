"""docs/operations.md."""

from tools.operation_table import PAGE, page


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run python tools/operation_table.py"


def test_a_type_or_a_count_that_came_later_has_its_level():
    assert "| `LSTM` | 1 | 23, 27 (3) | f32, f16 (3) |" in page()
