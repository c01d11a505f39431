"""Which words count as quantities."""

import random
import string

import pytest

from playshard.privacy.quantities import WordKind, kinds_of

STAY = WordKind.NUMBER, WordKind.QUANTITY, WordKind.MARKS


@pytest.mark.parametrize(
    "text",
    [
        *(
            "21/90",
            "$3,400",
            "48%",
            "2:20.50",
            "-12.5",
            "£88,120",
            "x3",
            "3rd",
            "000450",
            "\uff11\uff10",
        ),
        *("Health: 19/19", "Lap 2/3", "HP100", "Speed: 99", "High score 9000", "25 Health"),
        *("136 km/h", "Heaith: 19/19", "30 / 120", "Cost:£5,028", "100 100"),
        *("100 100 30", "12345/20000", "3/0/1", "2-1", "100HP", "144fps", "1h30m"),
    ],
)
def test_a_quantity_stays_with_its_sign_unit_and_label(text):
    assert set(kinds_of(text.split())) <= set(STAY)


@pytest.mark.parametrize(
    "text",
    [
        "Speed99",
        "Speed",
        "Bob1990",
        "Mo7",
        "99problems",
        "x_X",
        "Health99",
        "Str1k3",
        "x1337x",
        "Жнец",
        "ミドリ",
    ],
)
def test_a_name_is_no_quantity(text):
    assert kinds_of([text, "12"])[0] is WordKind.OTHER


@pytest.mark.parametrize(
    "text",
    ["76561198042", "555-0142", "192.168.1.20", "555 014 2231", "+49 170 123 4567", "84.12.55.201"],
)
def test_an_id_an_address_and_a_telephone_number_are_long(text):
    assert set(kinds_of(text.split())) == {WordKind.LONG_NUMBER}


def test_no_random_handle_with_five_letters_is_a_quantity():
    chance = random.Random(0)
    for _ in range(2000):
        signs = chance.choices(string.ascii_letters, k=5)
        signs += chance.choices(string.digits + "_-.[]#:", k=chance.randrange(6))
        chance.shuffle(signs)
        assert kinds_of(["".join(signs)]) == [WordKind.OTHER]
