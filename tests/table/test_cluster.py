import os
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, load
from minrisk.table.data.frames import dataset_of
from tests.table.data import mixed
from tests.table.samples import sampled_probabilities

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")

X, Y = mixed(1200)
ORDER = np.argsort(Y, kind="stable")  # most partitions then lack a class
X, Y = X[ORDER], Y[ORDER]


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            host="127.0.0.1",
            protocol="tcp://",
            processes=True,
            dashboard_address="127.0.0.1:0",
            n_workers=2,
            threads_per_worker=1,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def partitioned():
    return dd.from_pandas(X.with_columns(label=Y).to_pandas(), npartitions=6)


def test_a_dask_frame_equals_one_machine(client, model):
    table = partitioned()
    expected = BayesClassifier(model).fit(X, Y).predict_proba(X)
    clf = BayesClassifier(model).fit(table.drop(columns="label"), table["label"])
    assert clf.predict_proba(X) == pytest.approx(expected, abs=1e-9)
    decided = clf.decide(table, priors=clf._model.shares).compute()
    assert decided[["p_a", "p_b", "p_c"]].to_numpy() == pytest.approx(expected, abs=1e-9)


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("how", [{"bags": 2}, {"time": "week", "half_life": 5}])
def test_a_dask_frame_is_dealt_to_bags_and_faded_as_on_one_machine(client, how):
    table = X.with_columns(label=Y, week=np.arange(len(Y)) % 10).to_pandas()
    expected, found = (
        BayesClassifier("counts", **how).fit(rows, "label").partial_fit(rows, "label")
        for rows in (table, dd.from_pandas(table, npartitions=3))
    )
    assert found.predict_proba(table) == pytest.approx(expected.predict_proba(table), abs=1e-9)


def test_a_dask_frame_gives_the_same_sample(client):
    table, sizes = partitioned(), {"stacked_rows": 500, "rows_for_kinds": 500}
    expected = sampled_probabilities(dataset_of(X, Y, None), X, **sizes)
    found = sampled_probabilities(dataset_of(table, "label", None), X, **sizes)
    assert found == pytest.approx(expected, abs=1e-9)


def die_in_the_counting_pass(folder, partition):
    """The last partition is read once for its labels, and then to be counted."""
    if len(partition) and partition.index[-1] == len(Y) - 1:
        visit = len(os.listdir(folder))
        Path(folder, str(visit)).write_text(str(os.getpid()))
        if visit == 1:
            time.sleep(0.3)  # so that the worker also holds other partitions' counts
            os.kill(os.getpid(), signal.SIGKILL)
    return partition


@pytest.mark.slow
def test_a_killed_worker_counts_no_partition_twice(client, model, tmp_path):
    client.wait_for_workers(2)
    whole = BayesClassifier(model).fit(X, Y)
    table = partitioned()
    table = table.map_partitions(partial(die_in_the_counting_pass, str(tmp_path)), meta=table._meta)
    clf = whole.blank().partial_fit(table, "label")
    assert (tmp_path / "1").read_text() != (tmp_path / "2").read_text()
    assert clf._model.totals.tolist() == whole._model.totals.tolist()
    assert clf.predict_proba(X) == pytest.approx(whole.predict_proba(X), abs=1e-9)


def test_the_commands_on_a_cluster_equal_those_on_one_machine(client, minrisk, model):
    os.mkdir("rows")
    for n, part in enumerate(X.with_columns(label=Y).iter_slices(300)):
        part.write_csv(f"rows/{n}.csv")
    there = ("--scheduler", client.scheduler.address)
    fit = ("fit", "rows", "--target", "label", "--model", model, "-o")
    assert minrisk(*fit, "here.json").status == minrisk(*fit, "there.json", *there).status == 0
    assert load("there.json").predict_proba(X) == pytest.approx(
        load("here.json").predict_proba(X), abs=1e-9
    )
    expected = minrisk("decide", "here.json", "rows").out
    assert minrisk("decide", "here.json", "rows", *there).out == expected
    assert minrisk("decide", "here.json", "rows", "-o", "out/", *there).status == 0
    assert pl.read_csv("out/*.csv").equals(pl.read_csv(expected.encode()))


@pytest.mark.slow
def test_limits_on_a_cluster_equal_those_on_one_machine(client, minrisk):
    os.mkdir("rows")
    for n, part in enumerate(pl.DataFrame({"p": np.arange(900) % 7 / 7}).iter_slices(300)):
        part.write_csv(f"rows/{n}.csv")
    decide = "decide rows --probability a p --cost a b 5 --limit a 200".split()
    here, there = minrisk(*decide), ("--scheduler", client.scheduler.address)
    assert (pl.read_csv(here.out.encode())["decision"] == "a").sum() == 200
    assert minrisk(*decide, *there) == here
    assert minrisk(*decide, "-o", "out/", *there).status == 0
    assert pl.read_csv("out/*.csv").equals(pl.read_csv(here.out.encode()))
