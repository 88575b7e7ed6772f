"""Small helpers."""

from decimal import ROUND_HALF_UP, Decimal


def cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def layered(base, overrides):
    """The values of `base`, with those of `overrides` on top."""
    result = dict(base)
    for key, value in overrides.items():
        if isinstance(value, dict) and key in result:
            result[key].update(value)
        else:
            result[key] = value
    return result
