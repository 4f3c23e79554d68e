import pytest

from tests.table.test_scorecard_rules import applicants, fitted


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_code_is_served_with_its_own_wording(served, tmp_path):
    rows = applicants(2_000)
    card = fitted(rows, special={"months": -9}, round_points=True)
    (codes := tmp_path / "codes.csv").write_text("column,bin,reason\nmonths,-9,No account\n")
    case = rows.drop("outcome").row(0, named=True) | {"months": -9}
    answer = served(card, reason_codes=str(codes))("/decide?reasons_for=good", case).json
    assert answer == card.decide(case, reasons_for="good", reason_codes=codes)
    assert "No account" in answer.values()
