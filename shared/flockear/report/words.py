"""Times and counts as people say them."""


def duration(seconds: float) -> str:
    """`45 s`, `5 min`, `4 min 30 s` or `2 h 5 min`."""
    minutes, rest_s = divmod(round(seconds), 60)
    parts = {"min": minutes, "s": rest_s} if minutes < 60 else {"h": minutes // 60, "min": minutes % 60}
    return " ".join(f"{amount:,} {unit}" for unit, amount in parts.items() if amount) or f"{seconds:.1g} s"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
