"""Invented names, dates, numbers and codes, which the written domains refer to as `@pool`."""

from collections.abc import Callable

_SIZE = 300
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

    def date() -> str:
        weekday, month = fake.day_of_week(), fake.month_name()
        near = ["today", "tomorrow", "yesterday", "next week", "this weekend", f"next {weekday}"]
        written = fake.date(pick(["%Y-%m-%d", "%d/%m/%Y", "%m/%d", "%d %b"]), "+1y")
        return pick(
            [weekday, weekday, pick(near), f"{month} {day()}", f"{day()} of {month}", written]
        )

    def time() -> str:
        hour, minute, half = between(1, 12), pick(["00", "15", "30", "45"]), pick(["am", "pm"])
        digits = [f"{hour}{half}", f"{hour} {half}", f"{hour}:{minute} {half}"]
        return pick([*digits, f"{between(0, 23):02}:{minute}", f"{number()} o'clock", "noon"])

    def amount() -> str:
        figure = pick([between(1, 99), between(1, 40) * 50, f"{between(1, 200)}.{between(10, 99)}"])
        return pick(["${}", "${}", "£{}", "€{}", "{} dollars", "{} euros", "{}"]).format(figure)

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
        "duration": lambda: f"{number()} {pick(['minutes', 'hours', 'days', 'weeks', 'months'])}",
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
    }
    return {pool: [str(make()) for _ in range(_SIZE)] for pool, make in makers.items()}
