"""The JSON keys that the table commands have released. More may come, but none may go."""

import pytest

RELEASED = {
    "evaluate loans.csv --target outcome --model naive": """
        model method rule rows cost cost_interval stated_cost error log_loss classes actions
        confusion map.cost map.error map.saving map.saving_interval best_single_action.action
        best_single_action.cost""",
    "show model.json": """
        model target rows planned_rows classes.name classes.rows costs.true costs.action costs.cost
        columns.name columns.kind columns.treatment columns.influence interactions warnings""",
    "explain model.json loans.csv --row 2": """
        row decision towards against prior reasons.columns reasons.log_odds reasons.text log_odds
        probabilities.bad probabilities.good risks.bad risks.good flips.true flips.action flips.cost
        flips.at flips.to""",
}


def keys(value, path=()):
    yield ".".join(path)
    if isinstance(value, list):
        for item in value:
            yield from keys(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from keys(item, (*path, key))


@pytest.mark.parametrize("command", RELEASED)
def test_released_keys_stay(minrisk, command):
    minrisk("example", "loans", "-o", "loans.csv")
    minrisk(*"fit loans.csv --target outcome --model naive --cost bad good 5 -o model.json".split())
    assert not set(RELEASED[command].split()) - set(keys(minrisk(*command.split(), "--json").json))
