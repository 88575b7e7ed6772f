"""The lines and the total of one invoice."""

from decimal import Decimal

from billing.util import cents


def lines(terms, units):
    extra = max(units - terms["usage"]["included"], 0)
    return [
        ("Monthly fee", cents(terms["fee"])),
        (f"{extra} extra units", cents(extra * Decimal(terms["usage"]["unit_price"]))),
    ]


def total(terms, units):
    subtotal = sum(amount for _, amount in lines(terms, units))
    return cents(subtotal * (100 - terms["discount"]["percent"]) / 100)
