"""Made-up players at a keyboard. A press is a sign, and the seconds when it goes down and up."""

from string import ascii_lowercase, digits

import numpy as np

from playshard.curate.typed_text import typing_spells
from playshard.schemas.channels import Channel, Kind
from playshard.schemas.keys import key_channel
from playshard.schemas.tables import Series
from playshard.schemas.time import SECOND

EVERY_KEY = ascii_lowercase + digits + " "
CLICK = "*"
SHORT = ["was that your dad as well", "my password is swordfish and sad", "add me on steam sam"]
LONG = [
    "sorry i have to leave soon because my sister is at the door and she wants her car back so "
    "write to me at the old address and we can play again on saturday after work if you like",
    "ich muss gleich los weil meine schwester vor der tuer steht und ihr auto wiederhaben will "
    "also schreib mir an die alte adresse dann spielen wir am samstag nach der arbeit weiter",
    # Russian, by the places of its letters on the keyboard.
    "ghbdtn vyt crjhj gjhf blnb gjnjve xnj ctcnhf ghbikf b jyf ghjcbn dthyenm vfibye yfgbib vyt "
    "yf cnfhsq flhtc b vs csuhftv tot hfp d ce jne gjckt hf jns tckb ns yt ghjnbd",
]


def typed(chance, text, start):
    downs = start + np.cumsum(chance.uniform(0.12, 0.3, len(text)))
    return [
        (sign, down, down + chance.uniform(0.04, 0.11))
        for sign, down in zip(text, downs, strict=True)
    ]


def walked(chance, start, stop):
    presses = []
    while (end := start + chance.uniform(0.5, 1.5)) < stop:
        presses.append((chance.choice(list("wasd")), start, end))
        start = end + chance.uniform(0.01, 0.2)
    return presses


def tapper(keys, gaps, repeats=1, think=0.0):
    """Return a player who taps each key up to `repeats` times, and then may think for a moment."""

    def play(chance, start, stop):
        presses = []
        while start < stop:
            for sign in [chance.choice(list(keys))] * int(chance.integers(1, repeats + 1)):
                start += chance.uniform(*gaps)
                presses.append((sign, start, start + chance.uniform(0.05, 0.1)))
            start += chance.uniform(0.5, 2) * (chance.random() < think)
        return [press for press in presses if press[2] < stop]

    return play


def sustained(chance, start, stop):
    """Play a rhythm game in which every fourth note or so is held."""
    presses = []
    while (start := start + chance.uniform(0.1, 0.2)) < stop - 1:
        length = chance.uniform(0.3, 0.8) if chance.random() < 0.25 else 0.07
        presses.append((chance.choice(list("dfjk")), start, start := start + length))
    return presses


def commanded(chance, start, stop):
    """Play a strategy game: a few hotkeys, then the mouse, and so on."""
    presses = []
    while start < stop:
        orders = chance.choice(["1a", "2a", "4sd", "5qqw", "3we", "1s2s", "4sdd5e", "1 ", "qwe"])
        presses += typed(chance, orders, start)
        start = presses[-1][2] + 0.1
        presses.append((CLICK, start, start := start + chance.uniform(0.3, 1.5)))
    return [press for press in presses if press[2] < stop]


# Each game's player, and the keys that it is played with.
GAMES = {
    "shooter": (walked, "wasd "),
    "roguelike": (tapper("hjklyubno", (0.12, 0.22), repeats=4, think=0.2), "hjklyubno"),
    "dungeon": (tapper("wasd ", (0.2, 0.6)), "wasd "),
    "rhythm": (tapper("dfjk", (0.11, 0.3)), "dfjk"),
    "long notes": (sustained, "dfjk"),
    "five lanes": (tapper("df jk", (0.11, 0.3)), "df jk"),
    "tiles": (tapper("wasd", (0.2, 1.2), think=0.1), "wasd"),
    "blocks": (tapper("aaddws ", (0.12, 0.3), repeats=3, think=0.2), "wasd "),
    "strategy": (commanded, "12345qweasd "),
}


def key_name(sign):
    return {" ": "space", "\n": "enter"}.get(sign, sign)


def picture(chance, played, chat, move, scenery=0.0, fps=30):
    """Return the times of frames, and the share of each that changes.

    A tap in play changes `move` after 0.1 s, unless it is one of the few into a wall. A typed
    letter changes very little, and the scenery about `scenery` on every frame.
    """
    frames = np.arange(0, max(up for *_, up in played + chat) + 1, 1 / fps)
    change = scenery * chance.lognormal(0, 0.3, len(frames))
    for presses, size in ((played, move), (chat, 0.0003)):
        downs = np.array([down for _, down, _ in presses if chance.random() < 0.95])
        change[np.searchsorted(frames, downs + 0.1)] += size
    return (frames * SECOND).astype(int), change


def spells_in(presses, logged, shown=None):
    """Return the seconds from and to which a log of the `logged` signs shows typing.

    Unless a picture is `shown`, there is one so busy that it tells nothing.
    """
    shown = shown or picture(np.random.default_rng(0), presses, [], move=0, scenery=0.2)
    channels = {sign: key_channel(key_name(sign)) for sign in logged}
    channels[CLICK] = Channel(name="mouse_left", kind=Kind.BUTTON)
    log = {}
    for sign, channel in channels.items():
        times = [-1, *sorted(time for own, *both in presses if own == sign for time in both)]
        log[channel.name] = Series.of(np.multiply(times, SECOND), np.arange(len(times)) % 2)
    return np.reshape(typing_spells(list(channels.values()), log, *shown), (-1, 2)) / SECOND


def share_within(presses, spells):
    downs = np.array([down for _, down, _ in presses])[:, None]
    return ((downs >= spells[:, 0]) & (downs <= spells[:, 1])).any(axis=1).mean()
