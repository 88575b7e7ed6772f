"""Customers, and the terms that each is billed on."""

from dataclasses import dataclass

from billing import storage
from billing.util import layered


@dataclass(frozen=True)
class Customer:
    id: str
    name: str
    terms: dict


def customers(only=None):
    plans = storage.load("plans")
    for record in storage.load("customers"):
        if only in (None, record["id"]):
            yield Customer(
                record["id"], record["name"], layered(plans[record["plan"]], record.get("terms", {}))
            )
