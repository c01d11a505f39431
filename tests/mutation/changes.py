"""Seeded damage to a file's bytes: what disks and crashes do, and what hands do to text."""

import re

INTEGERS = (0, 1, 2**7, 2**15, 2**24, 2**31 - 1, 2**31, 2**32 - 1, 2**62, 2**63, 2**64 - 1)
TOKEN = re.compile(rb'"[^"\n]*"|\[[^\[\]\n]*\]|-?[\w.]+')
NUMBER = re.compile(rb"(?<![\w+/])-?\d[\d.]*(?![\w+/])")
ODD_NUMBERS = (
    *("0", "1", "2", "-1", "0.5", "999", "1e-320", "1e18", "-1e308", "1e999", "2147483648"),
    *(str(2**63 - 1), str(-(2**63)), "9" * 30, "9" * 400, "9" * 5000),
)
ODD_TOKENS = [
    token.encode()
    for token in (
        *(*ODD_NUMBERS, "", "nan", "NaN", "inf", "Infinity"),
        *(
            "true",
            "false",
            "null",
            '""',
            '"',
            '"0"',
            '"\\u0000"',
            '"\\ud800"',
            '"../.."',
            "\x1b[2J",
        ),
        *("[]", "[0]", "[[1, 2], []]", '["a", null]', "{}", '{"a": {}}', "{a = 1}", "\n", ",", ";"),
        *("2024-13-45 25:61", "9999-12-31T23:59:59", "\N{ARABIC-INDIC DIGIT THREE}", "ß" * 300),
        *("\N{SUPERSCRIPT TWO}", "[" * 3000 + "]" * 3000, "a." * 30_000 + "a"),
    )
]


def _span(data, dice):
    start = dice.randrange(len(data) + 1)
    return start, min(start + int(2 ** dice.uniform(0, 9)), len(data))


def flip_bit(data, dice):
    at = dice.randrange(len(data))
    return data[:at] + bytes([data[at] ^ 1 << dice.randrange(8)]) + data[at + 1 :]


def set_integer(data, dice):
    width, at = dice.choice([1, 2, 4, 4, 8]), dice.randrange(len(data))
    number = dice.choice([*INTEGERS, dice.getrandbits(64)]) % 256**width
    return data[:at] + number.to_bytes(width, dice.choice(["big", "little"])) + data[at + width :]


def overwrite(data, dice):
    start, stop = _span(data, dice)
    filling = dice.choice([bytes(stop - start), dice.randbytes(stop - start), b""])
    return data[:start] + filling + data[stop:]


def repeat(data, dice):
    start, stop = _span(data, dice)
    return data[:stop] + data[start:stop] * dice.choice([1, 1, 2, 300]) + data[stop:]


def cut_off(data, dice):
    return data[: dice.randrange(len(data))] + bytes(dice.choice([0, 0, 5000]))


def replace_token(data, dice):
    if not (tokens := list(TOKEN.finditer(data))):
        return data
    token, new = dice.choice(tokens), dice.choice([*ODD_TOKENS, *[dice.choice(tokens)[0]] * 8])
    if dice.random() < 0.2 and len(new) < 50:
        return data.replace(token[0], new)
    return data[: token.start()] + new + data[token.end() :]


def replace_number(data, dice):
    if not (numbers := list(NUMBER.finditer(data))):
        return data
    number = dice.choice(numbers)
    return data[: number.start()] + dice.choice(ODD_NUMBERS).encode() + data[number.end() :]


def move_line(data, dice):
    lines = data.splitlines(keepends=True)
    line = lines.pop(dice.randrange(len(lines)))
    lines.insert(dice.randrange(len(lines) + 1), line * dice.randrange(3))
    return b"".join(lines)


OF_BYTES = (flip_bit, set_integer, set_integer, overwrite, repeat, cut_off)
OF_TEXT = (*OF_BYTES, *[replace_token] * 10, *[replace_number] * 6, *[move_line] * 3)


def mutated(data, dice):
    """The data after one to four changes, most of which keep text readable."""
    changes, result = OF_BYTES if b"\0" in data else OF_TEXT, data
    while result == data:
        for _ in range(dice.choice([1, 1, 1, 2, 4])):
            result = dice.choice(changes)(result, dice) if result else result
    return result
