"""Identifiers and codes among whole numbers, and the role that a model keeps for each column."""

import json
import warnings

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, load
from minrisk.files import Batch
from minrisk.table.features.kinds import guess_schema
from minrisk.table.features.roles import STORED_REASONS, Role
from minrisk.table.features.schema import Column
from minrisk.table.model.store import Decoder

SERIALS = np.random.default_rng(0).permutation(300) * 7_919 + 700_000_000


def kind_of(name, cells):
    frame = pl.DataFrame({name: cells, "other": np.linspace(0, 1, len(cells))})
    return guess_schema(Batch(frame), frame.columns, True, {}).columns[0].kind


@pytest.mark.parametrize(
    "name",
    "CLIENTNUM,NumeroCliente,Número de cliente,NUMEROCLIENTE,IDCliente,CUSTID,userid,KundenNr,"
    "APPLICANTID,SK_ID_CURR,N° client,uid,"
    "Kundennummer,cod_cliente,EmployeeNumber,POLICYNO,Order #,customer,__index_level_0__".split(
        ","
    ),
)
def test_whole_numbers_that_all_differ_under_such_a_name_are_left_out(name):
    assert kind_of(name, SERIALS) == "ignore"


@pytest.mark.parametrize(
    "name",
    "ManagerID,store_id,STOREID,id_tienda,Codigo Postal,Código postal,CodePostal,CEP,Postleitzahl,"
    "pincode,CLIENTNUM,NumeroCliente,codigo_producto".split(","),
)
def test_whole_numbers_that_repeat_under_such_a_name_are_levels(name):
    assert kind_of(name, SERIALS[np.arange(300) % 12]) == "category"


@pytest.mark.parametrize(
    "name",
    "PAID,valid,lipid,num_customers,NumeroClientes,number_of_orders,numero_hijos,customers,"
    "days_id_publish,emails,lines_of_code,casino,income,codec".split(","),
)
def test_amounts_stay_numbers(name):
    assert kind_of(name, SERIALS) == kind_of(name, SERIALS[np.arange(300) % 12]) == "number"


def test_every_role_has_words():
    assert [role for role in Role if not role.wording] == [Role.PLAIN]


def test_a_role_is_stored_as_a_key_and_an_older_file_has_its_phrase_migrated(tmp_path):

    table = pl.DataFrame({"id": SERIALS, "x": np.linspace(0, 1, 300)})
    with warnings.catch_warnings(action="ignore"):
        BayesClassifier("naive").fit(table, np.arange(300) % 2).save(path := tmp_path / "m.json")
    stored = json.loads(path.read_text())["schema"]["columns"]
    assert [column["role"] for column in stored] == ["named_identifier", "plain"]
    assert load(path).predict(table).shape == (300,)
    for phrase, role in {**STORED_REASONS, "": Role.PLAIN}.items():
        old = {"name": "w", "kind": "ignore", "reason": phrase}
        assert Decoder().value(Column, old).role is role
