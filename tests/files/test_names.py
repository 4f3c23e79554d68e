import pytest

from minrisk.errors import MinriskError
from minrisk.files import find_column, match_columns


def test_an_exact_name_beats_a_loose_one():
    assert find_column("Age", ["age", "Age"]) == "Age"
    assert find_column(" net-PAY", ["age", "Net_pay"]) == "Net_pay"


def test_a_column_serves_one_name_only():
    assert match_columns(["AGE", "age"], ["age"]) == {"age": "age"}


def test_a_name_that_fits_two_columns_or_none_is_refused():
    with pytest.raises(MinriskError, match="several columns: 'age', 'Age'"):
        find_column("AGE", ["age", "Age"])
    with pytest.raises(MinriskError, match=r"no column 'outcom'. Did you mean 'outcome'"):
        find_column("outcom", ["age", "outcome"])
