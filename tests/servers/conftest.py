import json
import threading
from http.client import HTTPConnection
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss
from minrisk.servers.http import listen, server_of
from minrisk.servers.http.app import application
from minrisk.servers.http.log import DecisionLog
from minrisk.servers.http.model_file import ModelFile


class Reply(NamedTuple):
    status: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"

    def __call__(self, path, body=None, **headers):
        if isinstance(body, dict | list):
            body = json.dumps(body)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read().decode())
        finally:
            connection.close()


@pytest.fixture
def served(tmp_path):
    """Saves a classifier as model.json, and serves it from a thread of this process."""
    running = []

    def start(classifier, log=None, token=None, **options):
        classifier.save(tmp_path / "model.json")
        model = ModelFile(str(tmp_path / "model.json"), **options)
        app = application(model, log and DecisionLog(str(tmp_path / log)), token)
        listener, server = listen("127.0.0.1", 0), server_of(app)
        thread = threading.Thread(target=server.run, args=[[listener]])
        running.append((server, thread))
        client = Client(listener.getsockname()[1])
        thread.start()
        return client

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="package")
def loans():
    random, size = np.random.default_rng(0), 400
    income, work = random.lognormal(10, 0.5, size).round(), random.integers(3, size=size)
    bad = random.logistic(size=size) > 2 * (np.log(income) - 10) + 1.5 - work
    return pl.DataFrame(
        {
            "Net income": income,
            "work": np.array(["salaried", "casual", "none at all"])[work],
            "applied": np.datetime64("2024-01-01") + random.integers(700, size=size),
            "amount": random.integers(500, 9000, size),
            "outcome": np.where(bad, "bad", "good"),
        }
    ).with_columns(pl.col("applied").cast(pl.String))


@pytest.fixture(scope="package")
def lender(loans):
    """Its costs name a column that is no predictor."""
    loss = Loss({"bad": {"good": "amount"}, "good": {"bad": "0.3*amount + 20"}}, {"review": 700})
    return BayesClassifier(loss=loss, kinds={"amount": "ignore"}).fit(loans, "outcome")


@pytest.fixture
def case():
    return {"Net income": 9000, "work": "casual", "applied": "2025-03-04", "amount": 1200}
