import unittest
from decimal import Decimal

from billing import invoice

TERMS = {"fee": "150.00", "usage": {"included": 100, "unit_price": "0.015"}, "discount": {"percent": 10}}


class InvoiceTest(unittest.TestCase):
    def test_included_units_are_free(self):
        self.assertEqual(invoice.total(TERMS, 100), Decimal("135.00"))

    def test_half_a_cent_rounds_up(self):
        self.assertEqual(invoice.lines(TERMS, 101)[1][1], Decimal("0.02"))
