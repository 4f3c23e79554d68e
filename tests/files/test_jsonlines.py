import pytest

from minrisk.errors import MinriskError
from tests.files.helpers import levels, row_numbers, values


def test_keys_and_types_may_first_appear_late(table, small_batches):
    lines = '\ufeff{"a": 1}\r\n' + '{"a": 1}\n' * 20 + '\n{}\n{"b": true, "a": "x", "c": [1]}'
    opened = table(lines, "data.jsonl")
    batch = opened.read()
    assert opened.columns == ["a", "b", "c"]
    assert batch.frame.rows()[-3:] == [("1", None, None), (None,) * 3, ("x", "true", "[1]")]
    assert row_numbers(batch)[-3:] == [21, 23, 24]


def test_the_nan_that_python_writes_is_missing(table):
    batch = table('{"a": NaN, "b": "x"}\n{"a": 2.5, "b": {"c": 1}}\n').read()
    assert values(batch.numbers("a")) == [None, 2.5]
    assert levels(batch, "b") == ["x", '{"c": 1}']


def test_what_is_not_finite_leaves_text_alone(table):
    line = r'{"a": -Infinity, "b": "x\": NaN, ", "c": 1e999, "d": ", NaN", "NaN": NaN}'
    assert table(line).read().frame.rows() == [("-Infinity", 'x": NaN, ', "1e999", ", NaN", "NaN")]


def test_only_an_objects_own_keys_are_columns(table):
    lines = r'{"a" : {"b": "}"}, "\u00e9\"": "\"c\": ["}' + '\n{"a": [1, [{"d": 2}]], "": null}'
    assert table(lines).columns == ["a", 'é"', ""]


def test_a_json_number_has_a_point_whatever_the_text_has(table):
    batch = table('{"a": 1.234, "b": "2,5"}\n').read()
    assert values(batch.numbers("a")) + values(batch.numbers("b")) == [1.234, 2.5]


@pytest.mark.parametrize(
    "line", ["[1]", "null", '{"a": 1', '{"a": 1} {"a": 2}', '{"a": "x, "b": NaN}']
)
def test_a_line_that_is_no_object_is_named(line, table):
    with pytest.raises(MinriskError, match="row 2 is not a JSON object"):
        table('{"a": 1}\n' + line).read()


def test_a_json_array_is_not_read_as_csv(table):
    with pytest.raises(MinriskError, match="one whole object on each line"):
        table('[\n  {"a": 1, "b": 2}\n]')


def test_a_comment_does_not_turn_json_into_csv(table):
    with pytest.raises(MinriskError, match="row 1 is not a JSON object"):
        table('# loans\n{"a": 1, "b": 2}\n', "data.jsonl")


def test_nesting_is_limited(table):
    assert len(table('{"a": "' + "[" * 500 + '", "b": [' + "[]," * 500 + "1]}").read()) == 1
    with pytest.raises(MinriskError, match="row 1: values are nested more than 100 deep"):
        table('{"a":' + "[" * 100_000 + "]" * 100_000 + "}")
