"""A generated league: a table, a page for each club, a drawn logo, and questions across them.

What a logo shows stands nowhere in words, and a file is named only after its club.
"""

import csv
import math
import random
from itertools import product
from typing import NamedTuple

from PIL import Image, ImageDraw

COLOURS = {
    "red": "#d81e1e",
    "blue": "#1e46d8",
    "green": "#1e9e32",
    "yellow": "#f5d90a",
    "purple": "#8420b4",
    "black": "#101010",
}
SHAPES = ("circle", "square", "triangle", "star", "heart")
_SYLLABLES = "bar den fal gor hal kel lin mar nor pel ros tam ul ven wick"
_MASCOTS = "Rovers Wanderers United Athletic Rangers Albion"
_FIRST_NAMES = "Ada Bruno Clara Dmitri Elena Farid Greta Hugo Ines Jonas Katya Lars"
_TRADES = "baker brewer miller printer surveyor tailor chemist weaver"
_CITIES = "Oslo Porto Lyon Turin Ghent Krakow"
# Each has the club that it is about as {0}, and another as {1}. The second wording of each kind is
# kept out of the examples that the classifier learns from.
_KINDS = (
    (
        "ImageQ",
        "colour",
        "What color is the logo of {0.name}?",
        "Which color does the {0.name} logo use?",
    ),
    (
        "ImageQ",
        "shape",
        "What shape is on the logo of {0.name}?",
        "The logo of {0.name} is what shape?",
    ),
    (
        "ImageListQ",
        "name",
        "Which club has a {0.look} on its logo?",
        "Which club's logo shows a {0.look}?",
    ),
    (
        "Compose(TableQ,ImageListQ)",
        "city",
        "What is the city of the club whose logo shows a {0.look}?",
        "In which city does the club with a {0.look} on its logo play?",
    ),
    (
        "Compose(TextQ,ImageListQ)",
        "founder",
        "Who started the club with a {0.look} on its logo?",
        "The club whose logo is a {0.look} was started by whom?",
    ),
    (
        "Compose(ImageQ,TableQ)",
        "colour",
        "What color is the logo of the club with {0.points} points?",
        "The club that was founded in {0.founded} has a logo of what color?",
    ),
    (
        "Compose(ImageQ,TextQ)",
        "shape",
        "What shape is on the logo of the club that {0.founder} started?",
        "{0.founder} started a club with a logo of what shape?",
    ),
    (
        "Intersect(ImageListQ,TableQ)",
        "alike",
        "Which club in {0.city} has a {0.shape} on its logo?",
        "Among the clubs of {0.city}, which has a logo that shows a {0.shape}?",
    ),
    (
        "Compare(Compose(TableQ,ImageQ),TableQ)",
        "older",
        "Which club was founded earlier, {1.name} or the club with a {0.look} on its logo?",
        "Was the club whose logo shows a {0.look} or {1.name} founded first?",
    ),
    (
        "Compare(Compose(TableQ,ImageQ),Compose(TableQ,TextQ))",
        "better",
        "Which club has more points, the one that {1.founder} started or the one "
        "with a {0.look} on its logo?",
        "Who has the higher points: the club whose logo is a {0.look}, or the club "
        "started by {1.founder}?",
    ),
)


class Club(NamedTuple):
    name: str
    colour: str
    shape: str
    city: str
    founded: int
    points: int
    founder: str
    trade: str

    @property
    def look(self):
        return f"{self.colour} {self.shape}"


def league(seed, size=24):
    rng = random.Random(seed)
    pairs = product(_SYLLABLES.split(), repeat=2)
    names = rng.sample([(a + b).capitalize() for a, b in pairs if a != b], 2 * size)
    looks = rng.sample(list(product(COLOURS, SHAPES)), size)
    years, points = rng.sample(range(1870, 1990), size), rng.sample(range(11, 99), size)
    return [
        Club(
            f"{names[n]} {rng.choice(_MASCOTS.split())}",
            *looks[n],
            rng.choice(_CITIES.split()),
            years[n],
            points[n],
            f"{rng.choice(_FIRST_NAMES.split())} {names[size + n]}",
            rng.choice(_TRADES.split()),
        )
        for n in range(size)
    ]


def write_folder(clubs, folder, seed=0):
    rng = random.Random(seed)
    for part in ("logos", "pages"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    with (folder / "league.csv").open("w", newline="", encoding="utf-8") as table:
        rows = [(club.name, club.city, club.founded, club.points) for club in clubs]
        csv.writer(table).writerows([("Club", "City", "Founded", "Points"), *rows])
    for club in clubs:
        _logo(club, rng).save(folder / "logos" / f"{club.name}.png")
        (folder / "pages" / f"{club.name}.md").write_text(
            f"# {club.name}\n\n{club.name} is a football club. It was started by {club.founder}, "
            f"a {club.trade}, and its first ground was a meadow by the river.\n",
            encoding="utf-8",
        )


def questions(clubs, seed, each, wording):
    """`each` questions of every kind, in the first wording (0) or the second (1)."""
    rng, asked = random.Random(seed), []
    for (kind, wanted, *wordings), _ in product(_KINDS, range(each)):
        club, other = rng.sample(clubs, 2)
        answers = {
            "alike": [c.name for c in clubs if (c.city, c.shape) == (club.city, club.shape)],
            "older": [min(club, other, key=lambda c: c.founded).name],
            "better": [max(club, other, key=lambda c: c.points).name],
        }.get(wanted) or [getattr(club, wanted)]
        text = wordings[wording].format(club, other)
        asked.append({"question": text, "answers": answers, "type": kind})
    return asked


def _logo(club, rng, side=256):
    image = Image.new("RGB", (side, side), "white")
    x, y = (side * rng.uniform(0.45, 0.55) for _ in range(2))
    size = side * rng.uniform(0.3, 0.4)
    outline = [(x + size * across, y + size * down) for across, down in _outline(club.shape)]
    ImageDraw.Draw(image).polygon(outline, COLOURS[club.colour])
    return image


def _outline(shape):
    def ring(corners, radius=lambda n: 1, turn=0.0):
        angles = [turn + 2 * math.pi * n / corners for n in range(corners)]
        return [(radius(n) * math.sin(a), -radius(n) * math.cos(a)) for n, a in enumerate(angles)]

    turns = [n * math.pi / 40 for n in range(80)]
    heart = [
        (
            math.sin(t) ** 3,
            -sum(w * math.cos(k * t) for k, w in enumerate((13, -5, -2, -1), 1)) / 16,
        )
        for t in turns
    ]
    return {
        "circle": ring(80),
        "square": ring(4, turn=math.pi / 4),
        "triangle": ring(3),
        "star": ring(10, lambda n: 0.42 if n % 2 else 1),
        "heart": heart,
    }[shape]
