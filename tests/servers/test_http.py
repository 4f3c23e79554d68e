import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from http.client import parse_headers
from urllib.parse import urlencode

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskError, MinriskWarning, read_table
from minrisk.servers.http import connection
from minrisk.servers.http.access import check_address
from minrisk.servers.http.batcher import Batcher
from minrisk.servers.http.decider import Decider, Wanted
from minrisk.servers.http.log import DecisionLog
from minrisk.servers.http.reading import LARGEST_BODY, MOST_ROWS
from minrisk.table.model import store
from tests.effects.logs import fitted
from tests.servers.conftest import Client


def test_one_row_gets_what_python_gives(served, lender, case):
    ask = served(lender)
    assert ask("/decide", case).json == lender.decide(case)
    full = ask("/decide?reasons=2&risks=true", case).json
    assert full == lender.decide(case, risks=True, reasons=2)
    assert full["risk_good"] == pytest.approx(1200 * full["p_bad"])
    assert full["reason_1"].startswith("Net income is 9000: ")
    retyped = {"net_income": "$9,000.00", "WORK": "Casual", "applied": "4 Mar 2025", "Amount": 1200}
    assert ask("/decide", retyped | {"id": [7]}).json == lender.decide(case)


@pytest.mark.parametrize("size", [0, 1, 300])
@pytest.mark.parametrize("income", [None, float("nan"), "12000"])
def test_a_list_gets_what_its_rows_would_alone(served, lender, loans, size, income):
    rows = loans.head(size).to_dicts()
    rows[:1] = [row | {"Net income": income, "work": None} for row in rows[:1]]
    answers = served(lender)("/decide?reasons=1", rows).json
    assert answers == [pytest.approx(lender.decide(row, reasons=1)) for row in rows]


def test_reasons_come_in_the_lenders_words(served, lender, case, tmp_path):
    codes = {"Net income": "Low income", "work": "Kind of work", "applied": "Season"}
    (tmp_path / "codes.csv").write_text("column,reason\n" + "\n".join(map(",".join, codes.items())))
    ask = served(lender, reason_codes=str(tmp_path / "codes.csv"))
    answer = ask("/decide?reasons_for=bad", case).json
    assert answer == lender.decide(case, reasons_for="bad", reason_codes=codes)
    assert answer["reason_1"] == "Low income"
    assert ask("/decide", case).json == lender.decide(case)


def test_a_bad_row_is_refused_by_its_field(served, lender, case, tmp_path):
    ask = served(lender, log="log.jsonl")
    bad = [
        ("Net income", "lots"),
        ("Net income", [1]),
        ("Net income", 1e200),
        ("Net income", 10**400),
        ("Net income", float("inf")),
        ("work", {"a": 1}),
        ("applied", "soon"),
        ("applied", "03/04/2025"),
        ("amount", None),
        ("amount", "much"),
    ]
    rows = [(field, case | {field: cell}) for field, cell in bad]
    rows += [(field, {key: case[key] for key in case if key != field}) for field in case]
    for field, row in rows:
        for body, place in ((row, None), ([case, row], 1), ([case] * 260 + [row], 260)):
            reply = ask("/decide", body)
            assert (reply.status, reply.json["field"], reply.json["row"]) == (422, field, place)
            assert repr(field) in reply.json["error"]
    assert (tmp_path / "log.jsonl").read_text() == ""


def test_rows_that_arrive_together_get_their_own_answers(lender, loans, case, tmp_path):
    lender.save(tmp_path / "model.json")
    decider, sizes = Decider(store.load(tmp_path / "model.json"), "", None), []

    def decide(rows, wanted):
        sizes.append(len(rows))
        return decider.decide(rows, wanted)

    async def ask(rows):
        batcher = Batcher(decide)
        asked = (batcher(row, Wanted(reasons=i % 2)) for i, row in enumerate(rows))
        return await asyncio.gather(*asked, return_exceptions=True)

    rows = loans.head(8).to_dicts()
    *answers, refusal = asyncio.run(ask([*rows, case | {"applied": "soon"}]))
    assert answers == [pytest.approx(lender.decide(r, reasons=i % 2)) for i, r in enumerate(rows)]
    assert (refusal.field, refusal.row) == ("applied", None)
    assert sizes == [5, 1, 1, 1, 1, 1, 4]


def test_other_bad_requests(served, lender, case):
    ask = served(lender)
    for body in ("", "{", b"\xff", "[" * 100_000, json.dumps(case | {"work": "\ud800"})):
        assert ask("/decide", body).status == 400
    for body in ("3", "null", "[[]]"):
        assert ask("/decide", body).status == 422
    for query in (
        "reasons=x",
        "reasons=-1",
        "reasons=101",
        "risks=maybe",
        "reason=3",
        "reasons_for=x",
    ):
        reply = ask(f"/decide?{query}", case)
        assert (reply.status, reply.json["field"]) == (422, query.partition("=")[0])
    assert ask("/decide", [{}] * (MOST_ROWS + 1)).status == 413
    assert ask("/decide", "", Content_Length=str(LARGEST_BODY + 1)).status == 413
    assert ask("/decide", iter([b" " * (LARGEST_BODY + 1)])).status == 413  # of no stated length
    assert ask("/decide", json.dumps(case).ljust(LARGEST_BODY)).status == 200


def test_a_token_guards_all_but_health(served, lender, case):
    ask = served(lender, token="s3cret")
    password = "Basic " + b64encode(b"anyone:s3cret").decode()
    for path, body in (("/decide", case), ("/", None), ("/openapi.json", None)):
        assert ask(path, body).status == 401
        for wrong in ("Bearer s3cre", "Bearer ", "Bearer é", "Basic !", "Basic é", "s3cret"):
            assert ask(path, body, Authorization=wrong).status == 401
        for right in ("Bearer s3cret", password):
            assert ask(path, body, Authorization=right, Host="loans.example").status == 200
    assert ask("/health").status == 200


def test_other_sites_pages_are_refused(served, lender, case):
    ask = served(lender)
    assert ask("/decide", case, Sec_Fetch_Site="cross-site").status == 403
    assert ask("/decide", case, Host="loans.example").status == 403
    for host in ("localhost:8000", "[::1]:8000"):
        assert ask("/decide", case, Host=host).status == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "loans.example"])
def test_other_addresses_need_a_token(host):
    with pytest.raises(MinriskError, match="MINRISK_TOKEN"):
        check_address(host, None)
    check_address(host, "s3cret")


@pytest.fixture(scope="module")
def other(loans):
    return BayesClassifier("naive").fit(loans, "outcome")


def test_a_replaced_model_is_taken_up_and_a_damaged_one_is_not(
    served, lender, other, case, tmp_path
):
    ask, path = served(lender), tmp_path / "model.json"
    whole = path.read_bytes()
    health = {"status": "ok", "model": sha256(whole).hexdigest()[:12], "stale": False}
    assert ask("/health").json == health
    for damage in (lambda: path.write_bytes(whole[:-99]), path.unlink):
        damage()
        with pytest.warns(MinriskWarning, match="Still serving"):
            assert ask("/decide", case).json == lender.decide(case)
        assert ask("/health").json == health | {"stale": True}
    other.save(path)
    with pytest.warns(MinriskWarning, match="Now serving"):
        assert ask("/decide", case).json == other.decide(case) != lender.decide(case)
    assert not ask("/health").json["stale"]


@pytest.mark.filterwarnings("ignore:Now serving")
def test_no_request_is_lost_while_the_model_is_replaced(served, lender, other, case, tmp_path):
    ask, models = served(lender, log="log.jsonl"), (lender, other)
    answers = [model.decide(case) for model in models]
    with ThreadPoolExecutor(8) as clients:
        asked = []
        for turn in range(1, 7):
            asked += [clients.submit(ask, "/decide", [case] if i % 2 else case) for i in range(20)]
            models[turn % 2].save(tmp_path / "model.json")
            assert ask("/decide", case).json == pytest.approx(answers[turn % 2])
    close = [pytest.approx(answer) for answer in answers]
    assert all(each.result().json in [*close, *([one] for one in close)] for each in asked)
    log = read_table(tmp_path / "log.jsonl")
    assert len(log) == 126
    assert log.n_unique(["decided_by", pl.col("p_bad").round(9)]) == log.n_unique("decided_by") == 2


def test_the_commands_read_the_log(served, lender, loans, minrisk, tmp_path):
    rows = loans.head(60).with_row_index("id").with_columns(risk=pl.lit("low")).to_dicts()
    ask = served(lender, log="decisions.log")
    answers = [ask("/decide", rows[0] | {"tags": [[]]}).json, *ask("/decide", rows[1:]).json]
    assert minrisk("decide", "model.json", "decisions.log", "-o", "again.csv").status == 0
    again = pl.read_csv(tmp_path / "again.csv")
    assert again["id"].to_list() == list(range(60))
    assert set(again["risk"]) == {"low"}
    for prefix in ("minrisk_", "minrisk_minrisk_"):  # as logged, and as decided again
        assert again[f"{prefix}decision"].to_list() == [each["decision"] for each in answers]
        assert np.allclose(again[f"{prefix}p_bad"], [each["p_bad"] for each in answers])


def test_a_decision_that_cannot_be_logged_is_not_given(served, lender, case, tmp_path):
    ask, log = served(lender, log="log.jsonl"), tmp_path / "log.jsonl"
    log.unlink()
    log.mkdir()
    with pytest.warns(MinriskWarning, match="Cannot write"):
        assert ask("/decide", case).status == 503
    assert ask("/health").status == 503
    log.rmdir()
    assert ask("/health").json["status"] == "ok"  # with no request between
    assert ask("/decide", case).status == 200
    assert len(log.read_text().splitlines()) == 1


@pytest.mark.parametrize("first", [{}, {"risk": "low"}])
def test_a_log_keeps_one_set_of_names(first, served, lender, case, tmp_path):
    for extras in ([first, {"Risk": "high"}], [{}, {"risk": "low"}]):  # and after a restart
        served(lender, log="log.jsonl")("/decide", [case | extra for extra in extras])
    log, prefix = read_table(tmp_path / "log.jsonl"), "minrisk_" if first else ""
    assert [name for name in log.columns if name.endswith("decision")] == [f"{prefix}decision"]
    assert log[f"{prefix}risk"].to_list() == pytest.approx([lender.decide(case)["risk"]] * 4)
    assert log["risk" if first else "sent_risk"][-1] == "low"


@pytest.mark.filterwarnings("ignore:Dropped half a line")
@pytest.mark.parametrize(
    ("left", "kept"),
    [('{"id":1}\n{"id":2,"wo', [1]), ('{"id":1}\n\0\0', [1]), ('{"id', []), ('{"id":1}', [1])],
)
def test_the_log_goes_on_after_a_crash(left, kept, served, lender, case, tmp_path):
    (tmp_path / "log.jsonl").write_text(left)
    served(lender, log="log.jsonl")("/decide", case | {"id": 9})
    assert read_table(tmp_path / "log.jsonl")["id"].to_list() == [*kept, 9]


def test_other_json_is_not_cut_to_make_a_log(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(text := '{\n  "a": 1\n}')
    with pytest.raises(MinriskError, match="not whole lines"):
        DecisionLog(str(path))
    assert path.read_text() == text


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("model", ["auto", "naive", "scorecard"])
def test_an_answer_has_its_own_rows_warnings(model, served, loans, case):
    odd = [
        ("work", "casaul", "has not seen. Did you mean 'casual'?"),
        ("work", "N/A", "counts as missing"),
        ("Net income", "none", "counts as missing"),
        ("Net income", -9000, "far outside"),
        ("Net income", 9e6, "far outside"),
        ("Net income", "30,000", "was read as 30000"),
    ]
    ask = served(BayesClassifier(model).fit(loans, "outcome"), log="log.jsonl")
    rows = [case | {field: cell} for field, cell, _ in odd]
    *answers, usual, blank = ask("/decide", [*rows, case, dict.fromkeys(case, "")]).json
    assert "warnings" not in usual | blank
    for row, answer, (field, _, words) in zip(rows, answers, odd, strict=True):
        (warning,) = answer["warnings"]
        assert warning.startswith(f"The field '{field}'")
        assert words in warning
        assert ask("/decide", row).json["warnings"] == [warning]


HEAD = b"POST /decide HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n\r\n"


@pytest.mark.parametrize("sent", [b"", HEAD[:20], HEAD + b'{"work"'])
def test_a_client_that_stalls_is_closed(sent, served, lender, case, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 0.5)
    ask = served(lender)
    with socket.create_connection(("127.0.0.1", ask.port), timeout=30) as client:
        client.sendall(sent)
        assert client.recv(1) == b""


def test_a_slow_answer_is_not_the_clients_fault(served, lender, case, monkeypatch):
    ask, decide = served(lender), Decider.decide
    monkeypatch.setattr(connection, "PATIENCE", 0.5)
    monkeypatch.setattr(Decider, "decide", lambda *given: time.sleep(1.2) or decide(*given))
    assert ask("/decide", [case]).status == 200


def test_an_offer_of_http_2_is_passed_over(served, lender, case, capfd):
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2_Settings": "AAEAAEAA",
    }
    assert served(lender)("/decide", case, **offer).json == lender.decide(case)
    assert capfd.readouterr().err == ""


def posted(body, path=b"/decide", headers=b""):
    body = json.dumps(body).encode()
    head = b"POST %s HTTP/1.1\r\nHost: localhost\r\n%sContent-Length: %d\r\n\r\n"
    return head % (path, headers, len(body)) + body


def replies_to(port, *pieces):
    """The status and the body of each answer, until the server closes the connection."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        for piece in pieces:
            client.sendall(piece)
            time.sleep(0.05)
        with client.makefile("rb") as stream:
            while status := stream.readline():
                size = int(parse_headers(stream)["content-length"])
                yield int(status.split()[1]), stream.read(size)


@pytest.mark.parametrize("size", [10**6, 150])
def test_requests_are_answered_in_order_however_they_arrive(size, served, lender, case, tmp_path):
    """Those in one piece take a shortcut, which must check and log as the others do."""
    ask, other = served(lender, log="log.jsonl"), case | {"amount": 9}
    sent = [
        posted(case),
        posted(other, b"/decide?reasons=1"),
        posted(case, headers=b"Sec-Fetch-Site: cross-site\r\n"),
        posted([other]),
        posted(case, headers=b"Connection: Upgrade\r\nUpgrade: h2c\r\n"),
        posted(case | {"amount": "lots"}),
        posted(other, headers=b"Connection: close\r\n"),
    ]
    whole = b"".join(sent)
    pieces = [whole[at : at + size] for at in range(0, len(whole), size)]
    statuses, bodies = zip(*replies_to(ask.port, *pieces), strict=True)
    assert statuses == (200, 200, 403, 200, 200, 422, 200)
    first, second = lender.decide(case), lender.decide(other)
    expected = [first, lender.decide(other, reasons=1), [pytest.approx(second)], first, second]
    assert [json.loads(bodies[n]) for n in (0, 1, 3, 4, 6)] == expected
    assert len((tmp_path / "log.jsonl").read_text().splitlines()) == 5


def test_a_request_in_one_piece_needs_the_token_too(served, lender, case):
    ask, last = served(lender, token="secret"), b"Connection: close\r\n"
    sent = posted(case, headers=b"Authorization: Bearer secret\r\n") + posted(case)
    replies = replies_to(ask.port, sent + posted(case, headers=last))
    assert [status for status, _ in replies] == [200, 401, 401]


@pytest.mark.parametrize(
    "sent", [HEAD[:-2] + b"X: " + b"x" * 70_000, b"CONNECT a:1 HTTP/1.1\r\n\r\n"]
)
def test_an_endless_head_or_a_tunnel_is_refused(sent, served, lender):
    assert [status for status, _ in replies_to(served(lender).port, sent)] == [400]


def test_the_schema_is_made_from_the_model(served, lender, case):
    ask = served(lender)
    text = ask("/openapi.json").text
    schemas = json.loads(text)["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", text)) == set(schemas)
    assert schemas["Row"]["required"] == list(case)
    row, decision = schemas["Row"]["properties"], schemas["Decision"]
    assert row["work"]["examples"] == ["casual", "none at all", "salaried"]
    assert ("null" in row["Net income"]["type"], "null" in row["amount"]["type"]) == (True, False)
    assert decision["properties"]["decision"]["enum"] == ["bad", "good", "review"]
    assert decision["required"] == list(ask("/decide", case).json)
    assert list(decision["properties"]) == list(ask("/decide?risks", case).json)


def test_a_model_of_an_array_goes_by_its_columns_names(served):
    X = np.random.default_rng(0).normal(size=(60, 2))
    classifier = BayesClassifier("gaussian").fit(X, np.arange(60) % 2)
    answer = served(classifier)("/decide", {"x1": -0.5, "x0": 0.1}).json
    assert answer["p_1"] == pytest.approx(classifier.predict_proba([[0.1, -0.5]])[0, 1])


def test_what_stops_the_command_from_starting(minrisk, lender, tmp_path):
    lender.save("model.json")
    (tmp_path / "loans.csv").write_text("a,b\n1,2\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for arguments, cause in (
            (["model.json"], "Give another --port"),
            (["loans.csv"], "is no model file"),
            (["model.json", "--log", "model.json"], "would destroy a model"),
            (["model.json", "--log", "loans.csv"], "not whole lines of JSON"),
        ):
            result = minrisk("serve", *arguments, "--port", port)
            assert (result.status, cause in result.err) == (1, True), result.err


def test_the_command_serves_without_scikit_learn(lender, case, tmp_path):
    lender.save(tmp_path / "model.json")
    program = "import sys, minrisk.cli; sys.modules['sklearn'] = None; sys.exit(minrisk.cli.main())"
    with subprocess.Popen(
        [sys.executable, "-c", program, "serve", "model.json", "--port", "0"],
        cwd=tmp_path,
        env=os.environ | {"MINRISK_TOKEN": "s3cret"},
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving"))
            ask = Client(int(re.search(r"http://127.0.0.1:(\d+)/", line)[1]))
            assert ask("/decide", case).status == 401
            assert ask("/decide", case, Authorization="Bearer s3cret").json == lender.decide(case)
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.stderr.read() == ""


def test_an_audit_reads_the_log_however_clients_spelled_their_rows(served, loans, minrisk):
    rows = loans.with_columns(owner=(pl.col("amount") % 2).cast(float))
    classifier = BayesClassifier("naive", kinds={"owner": "number"}).fit(rows, "outcome")
    ask, rows = served(classifier, log="log.jsonl"), rows.with_row_index("id")
    rows.select("id", "outcome").write_csv("outcomes.csv")
    sent = rows.drop("outcome")
    retyped = sent[200:].rename({"Net income": "net_income"}).cast({"owner": bool})
    assert ask("/decide", sent[:200].to_dicts()).status == 200
    body = json.dumps(retyped.to_dicts()).replace('"id"', '"note": 1e999, "id"')
    assert ask("/decide", body).status == 200
    joined = "--outcomes", "outcomes.csv", "--key", "id"
    result = minrisk("audit", "model.json", "log.jsonl", *joined, "--json")
    assert (result.err, result.json["decisions"]) == ("", "decision")
    assert {each["blank"] for each in result.json["columns"]} == {0}
    assert result.json["cost"] == pytest.approx(
        (classifier.decide(sent)["decision"] != rows["outcome"]).mean()
    )


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_a_bad_probability_is_refused_by_its_field_and_row(served):
    random = np.random.default_rng(0)
    given = random.dirichlet([1, 1, 1], 300)
    labels = [random.choice(["a", "b", "c"], p=row) for row in given]
    rows = pl.DataFrame({"pa": given[:, 0], "pb": given[:, 1]})
    ask = served(BayesClassifier(probabilities={"a": "pa", "b": "pb"}).fit(rows, labels))
    sound = {"pa": "20%", "pb": 0.3}
    for cell in (1.4, -0.1, None, "high"):
        reply = ask("/decide", [sound, sound | {"pb": cell}])
        assert (reply.status, reply.json["field"], reply.json["row"]) == (422, "pb", 1)
    refusal = ask("/decide", [sound, sound | {"pb": 0.9}]).json
    assert refusal["row"] == 1
    assert refusal["error"].startswith("In this row, the probabilities add up to 1.1.")
    schema = ask("/openapi.json").json["components"]["schemas"]["Row"]
    assert "null" not in schema["properties"]["pa"]["type"]


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
def test_the_form_takes_named_actions_units_and_ticked_boxes(served, loans):
    rows = loans.select(
        "outcome",
        run=pl.format("{} km", pl.col("Net income").cast(int)),
        reach=pl.col("work").replace({"casual": "email;phone", "salaried": "email;post;fax"}),
    )
    loss = Loss({"bad": {"grant": 5, "decline": 0}, "good": {"grant": 0, "decline": 1}})
    classifier = BayesClassifier("naive", loss).fit(rows, "outcome")
    row = {"run": "9,000.0 km", "reach": "email;phone"}
    page = served(classifier)("/", urlencode(row)).text
    assert f"The decision is <bdi>{classifier.decide(row)['decision']}" in page
    assert "Read as 9000<" in page


def test_a_model_of_effects_is_served_with_its_form(served):
    clf, row = fitted(), {"x": 1.0, "z": 0.0, "region": "east"}
    client = served(clf)
    assert client("/decide?reasons=2", row).json == pytest.approx(clf.decide(row, reasons=2))
    assert "p_yes_if_mail" in client("/openapi.json").text
    page = client("/", "x=1&z=0&region=east").text
    assert "Points of yes that mail adds, against none" in page
    assert 'name="sent"' not in page
