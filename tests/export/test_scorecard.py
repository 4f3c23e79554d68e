from tests.export.engines import assert_same_answers
from tests.table.test_scorecard_rules import GRADES, applicants, fitted


def test_codes_orders_and_whole_points_are_exported(exported):
    rows = applicants(1_500).drop("boxes")
    special = {"months": [-9, 0], "rate": 0.1, "years": "unknown"}
    card = fitted(rows, special=special, order={"grade": GRADES}, round_points=True)
    assert_same_answers(exported(card, rows[:300]), card.decide(rows[:300], risks=True))
