import random
from fractions import Fraction

import pytest

from scheduler_core.errors import InputError
from scheduler_core.objects.quantity import MAX_AMOUNT, amount, format_amount, parse_quantity


@pytest.mark.parametrize(
    ("resource", "quantity", "counted"),
    [
        ("cpu", "250m", 250),
        ("cpu", "0.1", 100),
        ("cpu", 0.1, 100),
        ("cpu", 2, 2000),
        ("cpu", ".5", 500),
        ("cpu", "5.", 5000),
        ("cpu", "+1", 1000),
        ("cpu", "1e-3", 1),
        ("cpu", "1500u", 2),
        ("cpu", "1n", 1),
        ("memory", "128974848", 128974848),
        ("memory", "123Mi", 128974848),
        ("memory", "128974848000m", 128974848),
        ("memory", "129e6", 129_000_000),
        ("memory", "129E+6", 129_000_000),
        ("memory", "1e0003", 1000),
        ("memory", 1.29e8, 129_000_000),
        ("memory", "129M", 129_000_000),
        ("memory", "1k", 1000),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1.1Gi", 1181116007),
        ("memory", " 1Ti ", 2**40),
        ("memory", "007", 7),
        ("memory", "512m", 1),
        ("memory", "1E", MAX_AMOUNT),
        ("memory", "9Ei", MAX_AMOUNT),
    ],
)
def test_every_spelling_is_counted_and_rounded_up(resource, quantity, counted):
    assert amount(resource, quantity) == counted


@pytest.mark.parametrize(
    "text",
    ["", "Gi", "1K", "1ki", "1GB", "1 Gi", "1,5", "1e", "1e3m", "1e1.5", "0x10", "1_000", "NaN", "\u0663", "1e9999"],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="is not a quantity"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("resource", "value", "shown"),
    [
        ("cpu", 250, "250m"),
        ("cpu", 1500, "1.5"),
        ("cpu", 0, "0"),
        ("memory", 3 * 2**29, "1.5Gi"),
        ("pods", 2048, "2048"),
    ],
)
def test_amounts_are_shown_as_people_write_them(resource, value, shown):
    assert format_amount(resource, value) == shown


def test_random_text_is_a_quantity_or_an_input_error():
    rng, parsed = random.Random(1), 0
    for _ in range(20_000):
        text = "".join(rng.choices("0123456789" * 2 + "+-.eEimkKMGTPun _\n\0\u0663", k=rng.randint(0, 7)))
        try:
            value = parse_quantity(text)
        except InputError:
            continue
        parsed += 1
        assert amount("memory", text) >= min(value, MAX_AMOUNT)
        if text.strip()[-1].isdigit():
            assert value == Fraction(text)
    assert parsed > 2000
