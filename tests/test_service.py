"""``afakit serve``: its answers, its guards and its log. Only loopback is ever bound."""

import asyncio
import contextlib
import io
import json
import os
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from helpers import afakit
from serving import fitted, patients, served

from afakit import AcquisitionClassifier, load
from afakit._model.decision import DecisionRule, Thresholds
from afakit._service import steps
from afakit._service.app import MAX_BODY_BYTES, MAX_CASES, make_app

OLD = Path(__file__).parent / "fixtures/version2"
TOKEN = "sixteen-characters"
JSON = {"Content-Type": "application/json"}
FINISHED = {"age": 61, "pain": "SEVERE", "tsh": "30 µg/l", "share": 45}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("served"), "greedy")


@pytest.fixture(scope="module")
def model(path):
    return load(path)


@pytest.fixture(scope="module")
def app(model):
    return make_app(model._model)


def together(app, *requests, method="POST", url="http://localhost:8000/next"):
    """The replies to concurrent requests, each given as httpx's options. No socket is opened."""

    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await asyncio.gather(*(client.request(method, url, **r) for r in requests))

    return asyncio.run(send())


def advice(app, *cases, **rest):
    (reply,) = together(app, {"json": {"cases": cases, **rest}})
    assert reply.status_code == 200, reply.text
    return reply.json()["advice"]


def open_cases(rows, seed=1):
    """At any stage, with gaps that cannot be filled."""
    frame, rng = patients(rows, seed)[0].astype(object), np.random.default_rng(seed)
    return frame.mask(rng.random(frame.shape) < 0.1, "!").mask(rng.random(frame.shape) < 0.4, None)


def assert_same(found, expected):
    found = pd.DataFrame(found, index=expected.index)[expected.columns[1:]]
    pd.testing.assert_frame_equal(found, expected.iloc[:, 1:], check_dtype=False, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, 3])
def test_the_service_python_and_the_command_give_the_same_advice(app, model, path, budget):
    frame = open_cases(150)
    expected = model.next(frame, budget)
    assert expected.next.nunique() > 3
    assert_same(advice(app, *frame.to_dict("records"), budget=budget), expected)
    frame.assign(case_id=1).to_csv(file := path.with_name("cases.csv"), index=False)
    printed = afakit("next", path, file, *(["--budget", budget] if budget else [])).stdout
    assert_same(pd.read_csv(io.StringIO(printed), keep_default_na=False), expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        "intervals",
        "several-targets",
        "reconstruction",
        "promises",
        "rules",
        "classification-random",
    ],
)
def test_every_kind_of_model_answers_a_case_in_a_batch_as_it_does_alone(name):
    model = load(OLD / f"{name}.afakit")
    first, second, *_ = model._model.schema.names.names
    cases = [{}, {first: 1}, {second: "!"}, {first: 0, second: "!"}] * 2
    replies = together(make_app(model._model), *({"json": {"cases": [case]}} for case in cases))
    for case, reply in zip(cases, replies, strict=True):
        assert_same(reply.json()["advice"], model.next(pd.DataFrame([case])))


def test_concurrent_requests_share_a_step_and_a_bad_one_disturbs_no_other(app, model, monkeypatch):
    sizes, step = [], steps.advise_cells

    def counting(model, x, *rest):
        sizes.append(len(x))
        return step(model, x, *rest)

    monkeypatch.setattr(steps, "advise_cells", counting)
    frame = open_cases(30)
    frame.loc[:1, "tsh"] = ["5,5", "1.250"]  # in one file, the comma would make the second 1250
    budgets = [0, 1.5, 4, None, 9] * 6
    bodies = [
        {"cases": [case], "budget": budget}
        for case, budget in zip(frame.to_dict("records"), budgets, strict=True)
    ]
    bad = {"cases": [{}, {"age": 50, "tsh": "high"}]}
    refused, *replies = together(app, *({"json": body} for body in [bad, *bodies]))
    assert sorted(sizes) == [6, 24]
    assert refused.json()["detail"][0]["loc"] == ["body", "cases", 1, "tsh"]
    for row, (budget, reply) in enumerate(zip(budgets, replies, strict=True)):
        assert_same(reply.json()["advice"], model.next(frame[row : row + 1], budget))


def test_a_budget_that_breaks_a_guarantee_is_refused_for_its_own_request_alone(model):
    stages = (Thresholds(cutoffs=None), Thresholds())
    rule = DecisionRule(levels=(0, 2), by_budget=stages, unfinished=stages)
    strict = replace(model._model, under_budget=replace(model._model.under_budget, decision=rule))
    bodies = ({"json": {"cases": [{}, {}], "budget": budget}} for budget in (5, 1, 3))
    replies = together(make_app(strict), *bodies)
    assert [reply.status_code for reply in replies] == [200, 422, 200]
    assert replies[1].json()["detail"][0]["loc"] == ["body", "budget"]


@pytest.mark.parametrize(
    ("body", "where"),
    [
        ('{"cases": [{"pain": "awful"}]}', ["cases", 0, "pain"]),
        ('{"cases": [{"tsh": "30 kg"}]}', ["cases", 0, "tsh"]),
        ('{"cases": [{"tsh": [1]}]}', ["cases", 0, "tsh"]),
        ('{"cases": [{"tsh": Infinity}]}', ["cases", 0, "tsh"]),
        ('{"cases": [{"tsh": 1%s}]}' % ("0" * 400), ["cases", 0, "tsh"]),
        ('{"cases": [{"tsh": "%s"}]}' % ("0" * 400), ["cases", 0, "tsh"]),
        ('{"cases": [{"pain": "\\ud800"}]}', ["cases", 0, "pain"]),
        ('{"cases": [{"agee": 5}]}', ["cases", 0, "agee"]),
        ('{"cases": [{"age": 5, "Age": 6}]}', ["cases", 0, "Age"]),
        ('{"cases": [5]}', ["cases", 0]),
        ('{"cases": [], "budget": NaN}', ["budget"]),
        ('{"cases": [], "budget": -1}', ["budget"]),
        ('{"cases": [], "budget": true}', ["budget"]),
        ('{"cases": [], "bugdet": 1}', ["bugdet"]),
        (json.dumps({"cases": [{}] * (MAX_CASES + 1)}), ["cases"]),
        ("{}", ["cases"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_told_where_its_mistake_is(app, body, where):
    (reply,) = together(app, {"content": body, "headers": JSON})
    assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["body", *where])


def test_what_is_no_json_or_too_large_is_refused(app):
    async def in_chunks():
        for _ in range(3):
            yield b" " * (MAX_BODY_BYTES // 2)

    bodies = ["{", b"\xff\xfe\xfd", "[" * 100_000, "", " " * (MAX_BODY_BYTES + 1), in_chunks()]
    replies = together(app, *({"content": body, "headers": JSON} for body in bodies))
    assert [reply.status_code // 100 for reply in replies[:4]] == [4] * 4
    assert [reply.status_code for reply in replies[4:]] == [413, 413]
    assert all(reply.json()["detail"][0]["msg"] for reply in replies[:4])
    assert together(app, {"data": {"cases": "[]"}})[0].status_code == 415


def test_a_doubtful_cell_is_named_every_time_and_only_to_its_own_case(app):
    said = [row["warnings"] for row in advice(app, {"age": 500}, {"age": 50}, {"age": 500})]
    assert [len(each) for each in said] == [1, 0, 1]
    assert "'age'" in said[0][0]
    assert advice(app) == []


@pytest.mark.parametrize(
    ("token", "headers", "status"),
    [
        (None, {"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 200),
        (None, {"Host": "[::1]:8000"}, 200),
        (None, {"Host": "clinic.example"}, 403),
        (None, {"Host": "localhost.example", "Origin": "http://localhost.example"}, 403),
        (None, {"Origin": "http://localhost:9000"}, 403),
        (None, {"Origin": "null"}, 403),
        (TOKEN, {}, 401),
        (TOKEN, {"Authorization": f"Bearer {TOKEN[:-1]}"}, 401),
        (TOKEN, {"Authorization": "Basic !"}, 401),
        (TOKEN, {"Authorization": f"Bearer {TOKEN}", "Host": "clinic.example"}, 200),
        (TOKEN, {"Authorization": "Basic bWU6c2l4dGVlbi1jaGFyYWN0ZXJz"}, 200),  # me:TOKEN
        (TOKEN, {"Authorization": f"Bearer {TOKEN}", "Origin": "http://other.example"}, 403),
    ],
)
def test_the_host_the_origin_and_the_token_guard_every_route(model, token, headers, status):
    app = make_app(model._model, token)
    replies = together(app, {"json": {"cases": [{}]}, "headers": headers})
    for page in ("", "docs", "openapi.json"):
        url = f"http://localhost:8000/{page}"
        replies += together(app, {"headers": headers}, method="GET", url=url)
    assert {reply.status_code for reply in replies} == {status}
    assert {reply.headers["Cache-Control"] for reply in replies} == {"no-store"}


@pytest.mark.parametrize(
    ("host", "token"), [("0.0.0.0", ""), ("", ""), ("clinic.example", ""), ("127.0.0.1", "short")]
)
def test_another_host_needs_a_token_before_anything_is_bound(path, host, token, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it went on"))
    monkeypatch.setenv("AFAKIT_TOKEN", token)
    assert "AFAKIT_TOKEN" in afakit("serve", path, "--host", host, code=1).stderr


def test_without_the_extra_the_command_says_how_to_install_it(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[serve]'" in afakit("serve", path, code=1).stderr


def test_the_openapi_page_describes_the_reply_and_loads_nothing_from_outside(app):
    page, described = (
        together(app, {}, method="GET", url=f"http://localhost/{name}")[0]
        for name in ("docs", "openapi.json")
    )
    assert "://" not in page.text
    assert {"401", "413", "503"} < described.json()["paths"]["/next"]["post"]["responses"].keys()
    schemas = described.json()["components"]["schemas"]
    (example,) = described.json()["paths"]["/next"]["post"]["requestBody"]["content"].values()
    (row,) = advice(app, *example["schema"]["examples"][0]["cases"])
    assert (
        set(schemas["Advice"]["required"]) <= row.keys() <= schemas["Advice"]["properties"].keys()
    )


def test_the_example_in_the_docs_has_the_form_that_the_service_gives(app):
    text = (Path(__file__).parents[1] / "docs/serving.md").read_text()
    request, reply = map(json.loads, re.findall(r"```json\n(.*?)```", text, re.DOTALL))
    (row,), (shown,) = advice(app, *request.pop("cases"), **request), reply["advice"]
    assert {key: type(value) for key, value in row.items()} == {
        key: type(value) for key, value in shown.items()
    }


# The log


@pytest.mark.slow
def test_the_log_holds_each_finished_case_once_and_fit_reads_it(model, tmp_path):
    log = tmp_path / "log.csv"
    app = make_app(model._model, log=log)
    formula = FINISHED | {"case_id": "=1+1\n", "y": "ill", "pain": "!"}
    assert [row["logged"] for row in advice(app, {"age": 50}, formula, formula)] == [0, 1, 1]
    app = make_app(model._model, log=log)
    _, made_up = advice(app, formula, FINISHED)
    assert log.read_text().splitlines() == [
        "age,pain,tsh,share,y,case_id",
        "61,,30,45%,ill,'=1+1 ",
        f"61,severe,30,45%,,{made_up['case_id']}",
    ]
    assert log.stat().st_mode & 0o777 == 0o600

    log.rename(tmp_path / "earlier.csv")
    frame, y = patients(200, 2)
    advice(app, *frame.assign(y=y).to_dict("records"))
    afakit("fit", log, "--target", "y", "--method", "tree", "--out", tmp_path / "model")
    again = load(tmp_path / "model")
    assert again._model.schema.is_ignored.tolist() == [False] * 4 + [True]
    assert again.score(frame.assign(case_id=None), y) > 0.8


def test_the_log_writes_dates_in_one_form_and_keeps_the_ids_of_training(tmp_path):
    days = pd.date_range("2020-01-01", periods=100, freq="5D").astype(str)
    frame = pd.DataFrame({"seen": days, "case_id": [f"p{n}" for n in range(100)]})
    with warnings.catch_warnings(action="ignore"):
        model = AcquisitionClassifier("tree").fit(frame, np.arange(100) > 50)
    app = make_app(model._model, log=(log := tmp_path / "log.csv"))
    advice(app, {"seen": "31/01/2021", "case_id": "q"}, {"seen": "2020-02-03 04:05"})
    logged = pd.read_csv(log, keep_default_na=False)
    assert logged.iloc[:, :2].to_numpy().tolist() == [
        ["2021-01-31", "q"],
        ["2020-02-03T04:05:00", ""],
    ]
    assert list(logged.columns[2:]) == ["target", "_case_id"]


@pytest.mark.parametrize(("end", "kept"), [("61,mi", []), ("61,mild,3,5%,ill,a", ["a"])])
def test_a_line_cut_by_a_crash_goes_and_one_without_a_line_break_stays(
    model, tmp_path, end, kept, recwarn
):
    log = tmp_path / "log.csv"
    log.write_text(f"age,pain,tsh,share,y,case_id\r\n{end}", "utf-8-sig")
    advice(make_app(model._model, log=log), FINISHED | {"case_id": "b"})
    assert pd.read_csv(log).case_id.tolist() == [*kept, "b"]


def test_a_case_that_is_not_on_the_disk_is_not_acknowledged(model, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    app = make_app(model._model, log=(log := tmp_path / "log.csv"))
    before, case = log.read_bytes(), FINISHED | {"case_id": "a"}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert together(app, {"json": {"cases": [case]}})[0].status_code == 503
    assert log.read_bytes() == before
    advice(app, case)
    assert pd.read_csv(log).case_id.tolist() == ["a"]


def test_the_log_leaves_another_file_alone(path):
    for file in (path, path.with_name("data.csv")):
        before = file.read_bytes()
        assert file.name in afakit("serve", path, "--log", file, code=1).stderr
        assert file.read_bytes() == before


@pytest.mark.slow
def test_killing_the_service_under_load_loses_no_acknowledged_case(path, tmp_path):
    acknowledged = []
    with served(path, "--log", log := tmp_path / "log.csv") as (process, url):

        def send(client):
            with httpx.Client(trust_env=False) as connection, contextlib.suppress(httpx.HTTPError):
                for number in range(200):
                    case = FINISHED | {"case_id": f"{client}-{number}"}
                    reply = connection.post(f"{url}next", json={"cases": [case]})
                    acknowledged.append(reply.json()["advice"][0]["case_id"])
                    if len(acknowledged) > 100:
                        process.kill()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(send, range(8)))
    logged = pd.read_csv(log).case_id
    assert 100 < len(acknowledged) < 1600
    assert logged.is_unique
    assert set(acknowledged) <= set(logged)
