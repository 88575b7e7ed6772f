"""The monthly run."""

import sys

from billing import invoice, storage
from billing.customers import customers


def totals(only=None):
    units = storage.units_by_customer()
    return {customer.name: invoice.total(customer.terms, units[customer.id]) for customer in customers(only)}


if __name__ == "__main__":
    for name, amount in totals(*sys.argv[1:2]).items():
        print(f"{name:<16}{amount:>10}")
