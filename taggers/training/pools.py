"""Invented names, dates, numbers and codes, which the written domains refer to as `@pool`."""

import re
from collections.abc import Callable

_SIZE = 600
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905


def shared_pools() -> dict[str, list[str]]:
    from faker import Faker

    Faker.seed(0)
    fake = Faker(["en_US", "en_GB", "en_IN", "en_AU"])
    pick, between = fake["en_US"].random_element, fake["en_US"].random_int

    def number() -> str:
        return pick([str(between(1, 12)), pick(_NUMBERS)])

    def day() -> str:
        return pick(["1st", "2nd", "3rd", "21st", "22nd", f"{between(4, 20)}th", pick(_ORDINALS)])

    def full_date() -> str:
        figures = ["%Y-%m-%d", "%d/%m/%Y", "%d/%m/%y", "%m/%d/%Y", "%d.%m.%Y", "%m-%d-%y"]
        words = ["%d %B %Y", "%B %d, %Y", "%d %b %y", "%b %d %Y"]
        return re.sub(r"\b0", pick(["0", ""]), fake.date(pick(figures + words), "+1y"))

    def date() -> str:
        weekday, month = fake.day_of_week(), pick([fake.month_name(), fake.date("%b")])
        stretch = pick(["week", "weekend", "month", "year", weekday, weekday])
        near = ["today", "tomorrow", "yesterday", "day after tomorrow", "weekend", weekday[:3]]
        named = [f"{month} {day()}", f"{day()} of {month}", f"{day()} {month}", day()]
        named += [f"{month} {between(1, 31)}", f"{between(1, 31)} {month}", f"{month} the {day()}"]
        named += [f"{weekday} the {day()}", f"{weekday} {day()} {month}"]
        relative = f"{pick(['next', 'next', 'this', 'this', 'last', 'this coming'])} {stretch}"
        written = pick([full_date(), full_date(), fake.date(pick(["%m/%d", "%d/%m"]))])
        return pick([weekday, pick(near), relative, pick(named), pick(named), written])

    def time() -> str:
        hour, minute = between(1, 12), pick(["00", "15", "30", "30", "45", f"{between(1, 59):02}"])
        half = pick(["", " "]) + pick(["am", "pm", "pm", "AM", "PM", "a.m.", "p.m."])
        clock = f"{hour}{pick(':::.')}{minute}"
        spoken = [f"{pick(['half past', 'quarter to', 'quarter past', 'ten to'])} {number()}"]
        spoken += [f"{number()} o'clock", f"{pick(_NUMBERS)} {pick(['thirty', 'am', 'pm'])}"]
        spoken += [pick(["noon", "midnight", "midday"])]
        figures = [
            f"{hour}{half}",
            f"{clock}{half}",
            pick([clock, f"{between(0, 23):02}:{minute}"]),
        ]
        return pick([*figures, *figures[:2], pick(spoken), pick(spoken)])

    def duration() -> str:
        unit = pick(["minute", "hour", "day", "week", "month", "year", "min"])
        count = pick([number(), number(), between(2, 18) * 5, pick(["a few", "a couple of", 1.5])])
        single = pick(["an hour", "half an hour", "a week", "a day", "a month", "a fortnight"])
        return pick([f"{count} {unit}{'s' * (count not in ('1', 'one'))}"] * 4 + [single])

    def amount() -> str:
        whole = pick([between(1, 99), between(1, 40) * 50, between(100, 99_999)])
        figure = pick([whole, f"{whole:,}", f"{whole:,}.{between(0, 99):02}", f"{between(1, 90)}k"])
        signs = ["${}", "${}", "£{}", "€{}", "{}€", "USD {}", "{}"]
        return pick([*signs, "{} dollars", "{} euros", "{} pounds", "{} bucks"]).format(figure)

    def town() -> str:
        return pick([fake.city(), fake.timezone().rpartition("/")[2].replace("_", " ")])

    makers: dict[str, Callable[[], object]] = {
        "person": lambda: f"{fake.first_name()} {fake.last_name()}",
        "first_name": lambda: fake.first_name(),
        "city": town,
        "country": lambda: fake.country().partition(" (")[0],
        "region": lambda: fake.administrative_unit(),
        "address": lambda: fake.street_address().replace("\n", " "),
        "postcode": lambda: fake.postcode(),
        "company": lambda: fake.company(),
        "date": date,
        "weekday": lambda: fake.day_of_week(),
        "month": lambda: fake.month_name(),
        "year": lambda: between(1950, 2030),
        "time": time,
        "period": lambda: pick(
            ["morning", "afternoon", "evening", "night", "lunchtime", "tonight"]
        ),
        "duration": duration,
        "number": number,
        "big_number": lambda: pick([between(13, 999), between(1, 90) * 100]),
        "ordinal": lambda: pick([day(), pick(_ORDINALS), "last"]),
        "amount": amount,
        "percent": lambda: f"{between(1, 95)}{pick(['%', ' percent'])}",
        "phone": lambda: fake.phone_number(),
        "email": lambda: fake.safe_email(),
        "code": lambda: fake.bothify(pick(["??-####", "?#####", "??#?##?", "???###"])).upper(),
        "digits": lambda: fake.numerify("#" * between(4, 12)),
        "colour": lambda: fake.safe_color_name(),
        "language": lambda: fake.language_name().partition(",")[0],
        "url": lambda: fake.domain_name(),
        "full_date": full_date,
        "pin": lambda: fake.numerify(pick(["####", "######"])),
        "username": lambda: fake.user_name() + fake.numerify(pick(["", "", "#", "##", "_###"])),
        "version": lambda: fake.numerify(pick(["%.#", "%.#.#", "%#.#", "%.%#.#"])),
        "ip": lambda: fake.ipv4_private(),
        "filename": lambda: fake.file_name(),
    }
    return {pool: [str(make()) for _ in range(_SIZE)] for pool, make in makers.items()}
