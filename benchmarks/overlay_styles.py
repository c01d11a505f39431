"""Input overlays that `benchmarks.overlays` draws on a picture of 640x480."""

from collections.abc import Mapping

import cv2
import numpy as np

from playshard.arrays import Pixels

Now = Mapping[str, float]


def panel(frame: Pixels, now: Now) -> None:
    """Two lamps and two bars on a dark, translucent panel, just above the game's ammo."""
    frame[350:410, 20:170] //= 3
    for x, name in ((30, "fire"), (62, "jump")):
        frame[368:392, x : x + 24] = (240, 220, 60) if now[name] else (70, 70, 70)
    frame[364:374, 100:160] = frame[386:396, 100:160] = 70
    frame[364:374, 100 : 100 + round(60 * now["throttle"])] = 60, 220, 90
    left, right = sorted((130, 130 + round(30 * now["steer"])))
    frame[386:396, left:right] = 80, 160, 255


def keys(frame: Pixels, now: Now) -> None:
    """Lettered keys and two bars, as white frames through which the game shows."""
    white = 255, 255, 255
    for x, letter, name in ((440, "F", "fire"), (478, "J", "jump")):
        cv2.rectangle(frame, (x, 372), (x + 30, 402), white, -1 if now[name] else 2)
        ink = (0, 0, 0) if now[name] else white
        cv2.putText(frame, letter, (x + 9, 394), cv2.FONT_HERSHEY_SIMPLEX, 0.6, ink, 2, cv2.LINE_AA)
    cv2.rectangle(frame, (520, 340), (533, 402), white, 1)
    frame[402 - round(61 * now["throttle"]) : 402, 521:533] = 40, 200, 255
    cv2.rectangle(frame, (439, 348), (510, 361), white, 1)
    left, right = sorted((475, 475 + round(35 * now["steer"])))
    frame[349:361, left:right] = 40, 200, 255


def discs(frame: Pixels, now: Now) -> None:
    """Pale, translucent discs without a panel: two buttons, a stick, and a pie that fills."""
    layer, pale = frame.copy(), (215, 215, 225)
    cv2.circle(layer, (70, 130), 34, pale, -1, cv2.LINE_AA)
    knob = round(16 * (70 + 24 * now["steer"])), 16 * 130
    cv2.circle(layer, knob, 16 * 9, (30, 30, 120), -1, cv2.LINE_AA, 4)
    for y, name in ((112, "fire"), (148, "jump")):
        cv2.circle(layer, (128, y), 13, (230, 30, 160) if now[name] else pale, -1, cv2.LINE_AA)
    cv2.circle(layer, (176, 130), 24, pale, -1, cv2.LINE_AA)
    end = 300 * now["throttle"]
    cv2.ellipse(layer, (176, 130), (21, 21), 120, 0, end, (20, 120, 60), -1, cv2.LINE_AA)
    cv2.addWeighted(layer, 0.75, frame, 0.25, 0, frame)


def strips(frame: Pixels, now: Now) -> None:
    """Thin, dark strips at three edges of the screen, one of them across the game's own HUD."""
    dark = 25, 25, 30
    frame[150:270, 6:13] = frame[466:473, 220:420] = dark
    frame[270 - round(120 * now["throttle"]) : 270, 6:13] = 255, 255, 255
    left, right = sorted((320, 320 + round(100 * now["steer"])))
    frame[466:473, left:right] = 255, 255, 255
    for y, name in ((180, "fire"), (220, "jump")):
        frame[y : y + 30, 626:634] = (90, 255, 200) if now[name] else dark


def wheel(frame: Pixels, now: Now) -> None:
    """A steering wheel that turns, a pedal and two round lamps, as over a racing simulator."""
    centre, turn, rim = (560, 150), 100 * now["steer"], (35, 35, 38)
    cv2.circle(frame, centre, 36, rim, 9, cv2.LINE_AA)
    for spoke in np.radians(turn + np.array([0, 90, 180])):
        end = centre + 34 * np.array([np.cos(spoke), np.sin(spoke)])
        cv2.line(frame, centre, end.round().astype(int), (150, 150, 155), 7, cv2.LINE_AA)
    cv2.circle(frame, centre, 10, rim, -1, cv2.LINE_AA)
    cv2.ellipse(frame, centre, (36, 36), turn, 262, 278, (255, 210, 0), 7, cv2.LINE_AA)
    frame[112:190, 496:510] = rim
    frame[188 - round(74 * now["throttle"]) : 188, 498:508] = 0, 200, 70
    for x, name in ((540, "fire"), (580, "jump")):
        cv2.circle(frame, (x, 208), 10, rim, -1, cv2.LINE_AA)
        cv2.circle(frame, (x, 208), 7, (255, 60, 40) if now[name] else (80, 30, 30), -1)


def arrows(frame: Pixels, now: Now) -> None:
    """Two translucent arrows that fill from the middle, with three blocks between them."""
    layer, grey, orange = frame.copy(), (60, 60, 60), (255, 140, 20)
    left, right = sorted((320, 320 + round(np.sign(now["steer"]) * 22 + 50 * now["steer"])))
    filled = np.full_like(frame, grey)
    filled[:, left:right] = orange
    shape = np.zeros(frame.shape[:2], np.uint8)
    for side in (-1, 1):
        corners = [(320 + 22 * side, 290), (320 + 72 * side, 325), (320 + 22 * side, 360)]
        cv2.fillPoly(shape, [np.array(corners)], 1)
    layer[shape > 0] = filled[shape > 0]
    layer[290:334, 302:339] = grey
    layer[334 - round(44 * now["throttle"]) : 334, 302:339] = 30, 220, 90
    for x, name in ((302, "fire"), (322, "jump")):
        layer[338:360, x : x + 17] = (235, 40, 40) if now[name] else grey
    cv2.addWeighted(layer, 0.8, frame, 0.2, 0, frame)


def segments(frame: Pixels, now: Now) -> None:
    """Rows of separate lights, and the buttons' names as words that light up, on a light card."""
    frame[70:134, 14:190] = 225, 222, 210
    unlit = 185, 182, 172
    for step in range(16):
        x, colour = 22 + 10 * step, (16 * step, 170 - 8 * step, 40)
        frame[76:88, x : x + 8] = colour if step + 0.5 < 16 * now["throttle"] else unlit
        lit = 0 < (step - 7.5) * np.sign(now["steer"]) < 8 * abs(now["steer"])
        frame[94:106, x : x + 8] = (30, 70, 200) if lit else unlit
    for x, name in ((30, "fire"), (112, "jump")):
        ink = (190, 20, 20) if now[name] else unlit
        cv2.putText(
            frame, name.upper(), (x, 127), cv2.FONT_HERSHEY_DUPLEX, 0.6, ink, 1, cv2.LINE_AA
        )


def gamepad(frame: Pixels, now: Now) -> None:
    """A white gamepad with a stick that slides, a trigger that fades in, and coloured buttons."""
    body, dark = (235, 235, 238), (45, 45, 50)
    trigger = [round(float(one)) for one in np.add(dark, now["throttle"] * np.array([200, 90, 0]))]
    cv2.ellipse(frame, (160, 268), (14, 11), 0, 0, 360, trigger, -1, cv2.LINE_AA)
    cv2.ellipse(frame, (120, 300), (66, 28), 0, 0, 360, body, -1, cv2.LINE_AA)
    for x, lean in ((70, 20), (170, -20)):
        cv2.ellipse(frame, (x, 320), (20, 36), lean, 0, 360, body, -1, cv2.LINE_AA)
    cv2.circle(frame, (88, 300), 19, (150, 150, 155), -1, cv2.LINE_AA)
    knob = round(16 * (88 + 10 * now["steer"])), 16 * 300
    cv2.circle(frame, knob, 16 * 11, dark, -1, cv2.LINE_AA, 4)
    for place, name, colour in (
        ((166, 296), "fire", (230, 40, 40)),
        ((150, 310), "jump", (40, 190, 60)),
    ):
        cv2.circle(frame, place, 7, colour if now[name] else dark, -1, cv2.LINE_AA)


def dials(frame: Pixels, now: Now) -> None:
    """A dark dashboard with two needle gauges and two lettered warning lights between them."""
    frame[384:452, 226:414] = 14, 15, 20
    for x, share, sweep in ((262, now["throttle"], 250), (378, (now["steer"] + 1) / 2, 160)):
        centre = np.array([x, 420])
        cv2.circle(frame, (x, 420), 31, (48, 50, 60), 1, cv2.LINE_AA)
        for step, at in enumerate([*np.linspace(0, 1, 11), share]):
            turn = np.radians(sweep * (at - 0.5))
            radii = (-4, 26) if step == 11 else (25 if step % 5 else 20, 29)
            ends = 16 * (centre + np.outer(radii, (np.sin(turn), -np.cos(turn))))
            start, end = ends.round().astype(int)
            ink, width = ((215, 50, 35), 2) if step == 11 else ((115, 120, 135), 1)
            cv2.line(frame, start, end, ink, width, cv2.LINE_AA, 4)
    for y, name, lit in ((413, "fire", (255, 170, 0)), (435, "jump", (60, 150, 255))):
        ink = lit if now[name] else (50, 52, 60)
        cv2.putText(frame, name.upper(), (301, y), cv2.FONT_HERSHEY_PLAIN, 1, ink, 1, cv2.LINE_AA)


def keycaps(frame: Pixels, now: Now) -> None:
    """A translucent analogue keyboard and mouse, whose keys fill downwards as they are pressed."""
    layer, glass, violet, white = frame.copy(), (25, 20, 55), (205, 130, 255), (255, 255, 255)
    for x, y, width, height, label, depth in (
        (62, 196, 36, 40, "W", now["throttle"]),
        (22, 240, 36, 40, "A", max(0, -now["steer"])),
        (62, 240, 36, 40, "S", 0),
        (102, 240, 36, 40, "D", max(0, now["steer"])),
        (22, 284, 116, 18, "", now["jump"]),
    ):
        layer[y : y + height, x : x + width] = glass
        layer[y : y + round(height * depth), x : x + width] = violet
        cv2.rectangle(layer, (x - 1, y - 1), (x + width, y + height), white, 1)
        cv2.putText(layer, label, (x + 12, y + 25), cv2.FONT_HERSHEY_PLAIN, 1.1, white, 1)
    for start, end, ink in ((0, 360, glass), (180, 270, violet if now["fire"] else glass)):
        cv2.ellipse(layer, (172, 262), (22, 36), 0, start, end, ink, -1, cv2.LINE_AA)
    cv2.ellipse(layer, (172, 262), (22, 36), 0, 0, 360, white, 1, cv2.LINE_AA)
    layer[226:262, 172] = layer[262, 150:195] = white
    cv2.addWeighted(layer, 0.55, frame, 0.45, 0, frame)


def readout(frame: Pixels, now: Now) -> None:
    """Outlined text as in a speedrun: two numbers, and button names shown only while held."""
    yellow, cyan = (255, 240, 90), (110, 240, 255)
    for x, y, text, colour in (
        (496, 62, "GAS", yellow),
        (566, 62, f"{round(100 * now['throttle'])}%", yellow),
        (496, 84, "STEER", yellow),
        (566, 84, f"{round(100 * now['steer']):+d}", yellow),
        (496, 106, "FIRE" if now["fire"] else "", cyan),
        (566, 106, "JUMP" if now["jump"] else "", cyan),
    ):
        shifts = [(dx, dy, (0, 0, 0)) for dx in (-2, 0, 2) for dy in (-2, 0, 2)]
        for dx, dy, ink in [*shifts, (0, 0, colour)]:
            place = x + dx, y + dy
            cv2.putText(frame, text, place, cv2.FONT_HERSHEY_DUPLEX, 0.55, ink, 1, cv2.LINE_AA)


def arcade(frame: Pixels, now: Now) -> None:
    """A blue arcade deck: one stick's dot on a grid shows both axes, and two buttons sink."""
    white, navy = (245, 245, 245), (15, 35, 90)
    frame[250:326, 444:628] = 40, 105, 200
    frame[258:319, 454:535] = white
    frame[258:319:15, 454:535] = frame[258:319, 454:535:10] = 175, 190, 215
    frame[258:319, 494] = navy
    tip = round(16 * (494 + 40 * now["steer"])), round(16 * (318 - 60 * now["throttle"]))
    cv2.line(frame, (16 * 494, 16 * 318), tip, navy, 2, cv2.LINE_AA, 4)
    cv2.circle(frame, tip, 16 * 5, (225, 30, 60), -1, cv2.LINE_AA, 4)
    for x, y, name in ((564, 298, "fire"), (603, 282, "jump")):
        top, cap = (y, (175, 115, 10)) if now[name] else (y - 7, (255, 215, 50))
        cv2.circle(frame, (x, y), 17, navy, -1, cv2.LINE_AA)
        cv2.circle(frame, (x, y), 13, (140, 90, 10), -1, cv2.LINE_AA)
        cv2.circle(frame, (x, top), 13, cap, -1, cv2.LINE_AA)
        letter, place = name[0].upper(), (x - 4, top + 6)
        cv2.putText(frame, letter, place, cv2.FONT_HERSHEY_PLAIN, 1.1, navy, 1, cv2.LINE_AA)


# These showed the method's faults, and so guided it.
GUIDING = (panel, keys, discs, strips, wheel, arrows, segments, gamepad)
# These were drawn once it was fixed, without a look at it.
HELD_OUT = (dials, keycaps, readout, arcade)
STYLES = {style.__name__: style for style in (*GUIDING, *HELD_OUT)}
