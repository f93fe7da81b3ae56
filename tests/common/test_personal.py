import pytest

from sqlimp.common.personal import is_personal, masked


@pytest.mark.parametrize(
    "text",
    [
        *("ann.o'neil+shop@mail.example", "José@correo.example", "Ann <ann@a.example>"),
        *("+44 20 7946 0958", "(202) 555-0143", "202.555.0143", "555-0143", "06 12 34 56 78"),
        *("078-05-1120", "078051120", "QQ 12 34 56 C", "12345678Z", "123.456.789-09"),
        *("4111 1111 1111 1111", "GB29 NWBK 6016 1331 9268 19", "call 13800138000"),
        *("ann%40mail.example", "202–555–0143", "2025550143.0", "1985-03-12 2025550143"),
        *("X1234567L", "RSSMRA85T10A562S", "0301-1234500", "192.168.100.200"),
    ],
)
def test_personal_shapes_are_known(text):
    assert is_personal(text)
    assert not any(map(str.isdigit, masked(text)[-6:]))
    assert "@" not in masked(text)


@pytest.mark.parametrize(
    "text",
    [
        *("JFK", "N14228", "85123A", "90210", "@home", "3 @ 4.50", "v1.2.3", "100-2000"),
        *("2024-03-01", "01/03/2024", "2024-03-01 12:30:00", "2024-03-01T12:30:00.123456"),
        *("20240301", "2019-2020", "0.123456789", "1234567.89", "1,234,567,890"),
        *("50000-74999", "10001 - 25000", "1000-4999", "12.5-17.25", "10 000 000"),
        *("750-1000", "250-4999", "1250–1750", "Q1 2023-2024", "2024-01-01/2024-01-31"),
        *("31/12/24 10:30", "2024013110", "Chrome 120.0.6099.109", "lodash@4.17.21"),
        *("2024-01-01 - 2024-01-31", "2023-01 - 2023-06", "0830-1700"),
    ],
)
def test_ordinary_categories_keep_their_names(text):
    assert (is_personal(text), masked(text)) == (False, text)
