import csv
import io

import pytest
from journal_rig import incident, soon
from jsonschema import validate
from prometheus_client.parser import text_string_to_metric_families

CELL = "api/cells/default"


def test_the_history_is_filtered_and_paged(serve):
    console = serve()
    console.cell.add(
        incident(1, severity="critical", type="object_slippage", run_id="a"),
        incident(2, mode="shadow", reason="100% of the Säure"),
        *(incident(number, kind="hold") for number in range(3, 120)),
    )
    assert console.post(f"{CELL}/incidents/2/label", operator="me", label="false_alarm")[0] == 200

    def found(query):
        return [each["id"] for each in console.get(f"{CELL}/incidents?{query}")]

    assert found("") == list(range(119, 69, -1))
    assert found("before=4") == [3, 2, 1]
    assert found("severity=critical") == found("type=object_slippage") == found("run_id=a") == [1]
    assert found("mode=shadow") == found("label=false_alarm") == found("text=S%C3%84URE+%25") == [2]
    assert found("kind=failure&label=none") == [1]
    assert found("text=nitric+acid+s-77") == [77]
    assert found("since=2023-11-14T22:13:25Z&until=2023-11-14T23:13:27%2B01:00") == [6, 5]
    assert found("since=9999-12-31") == found("until=0001-01-01") == []


def test_the_csv_has_every_match_and_no_formula(serve):
    console = serve()
    tricks = ["=1+1", " +cmd|x", "\t@SUM(A1)", "-2", 'a;=1;"=2', 'two\r\n=lines, "quoted"']
    console.cell.add(*(incident(n, reason=tricks[n % 6], step_id=tricks[0]) for n in range(1200)))
    rows = list(
        csv.DictReader(io.StringIO(console.raw(f"{CELL}/incidents.csv")[1].decode("utf-8-sig")))
    )
    assert [row["id"] for row in rows] == list(map(str, range(1200, 0, -1)))
    assert {row["step_id"] for row in rows} == {"'=1+1"}
    assert [row["reason"] for row in rows[:-7:-1]] == [
        "'=1+1",
        "'+cmd|x",
        "'@SUM(A1)",
        "'-2",
        "a;'=1;'\"=2",
        'two =lines, "quoted"',
    ]
    assert console.raw(f"{CELL}/incidents.csv?kind=hold")[1].count(b"\n") == 1


def test_a_missed_failure_and_every_act_are_kept_with_who_and_when(serve):
    console = serve()
    told = {"operator": "day shift", "type": "step_omission", "seconds_ago": 30, "note": "no cap"}
    number = console.post(f"{CELL}/missed", **told)[1]["id"]
    found = console.get(f"{CELL}/incidents/{number}")
    assert found["headline"] == "Missed by the supervisor: a step was left out"
    assert found["opened_at"] - found["onset_at"] == pytest.approx(30)
    [action] = console.get(f"{CELL}/actions")
    assert (action["by"], action["at"], action["incident"]) == (
        "day shift",
        found["opened_at"],
        number,
    )
    assert action["detail"] == "missed: step_omission: critical: no cap"


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("api/cells/defualt", None, 404, "did you mean 'default'"),
        (f"{CELL}/incidents/7", None, 404, "no incident 7"),
        (f"{CELL}/incidents/{10**30}", None, 422, "number: input should be less"),
        (f"{CELL}/incidents/1/clip", None, 404, "not cut yet"),
        (f"{CELL}/incidents?severity=bad", None, 422, "severity: input should be 'minor'"),
        (f"{CELL}/incidents?sevrity=minor", None, 422, "sevrity"),
        (f"{CELL}/views/top", None, 404, "valid choices: front"),
        (f"{CELL}/reset", "{}", 422, "give your name"),
        (f"{CELL}/reset", '{"operator": "a", "override_s": NaN}', 422, "finite"),
        (f"{CELL}/reset", '{"operator": "a", "overide_s": 1}', 422, "did you mean 'override_s'"),
        (f"{CELL}/reset", '{"operator": "\\ud800"}', 422, "operator"),
        (f"{CELL}/reset", "{", 422, "not JSON"),
        (f"{CELL}/reset", "[" * 100_000, 400, "parsing"),
        (f"{CELL}/resume", "", 422, "send a body"),
        (f"{CELL}/mode", '{"operator": "a", "mode": "shadow"}', 422, "'enforce' or 'maintenance'"),
        (
            f"{CELL}/steps",
            '{"run_id": "r", "step_id": "s", "protocol": "name: x"}',
            422,
            "steps: is required",
        ),
        (f"{CELL}/notifications/test", "{}", 503, "the journal is not running"),
        (f"{CELL}/simulator", '{"scenario": "pour"}', 404, "--keep-running"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_request_is_told_why(console, path, body, status, words):
    answer = console.raw(
        path, body if body is None else body.encode(), **{"Content-Type": "application/json"}
    )
    assert (answer[0], words in answer[1].decode()) == (status, True), answer[1]


@pytest.fixture
def console(serve):
    console = serve()
    console.cell.add(incident(1))
    return console


def test_prometheus_reads_the_state_and_the_counts(console):
    families = text_string_to_metric_families(console.raw("metrics")[1].decode())
    values = {
        (s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples
    }
    assert values["labrobfail_state", "default", "running"] == 1
    assert values["labrobfail_state", "default", "stopped"] == 0
    assert values["labrobfail_health", "default", "journal"] == 2
    assert values["labrobfail_incidents_total", "default"] == 1


def test_every_reply_has_the_type_that_openapi_gives_it(operating):
    cell, _ = operating(size=None, fault="object_slippage")
    cell.start().finish()
    cell.client.post(f"{CELL}/incidents/1/label", operator="me", label="confirmed")
    api = cell.client.get("api/openapi.json")
    soon(lambda: cell.client.get(CELL)["alerts"])
    for route in (
        "",
        "/incidents",
        "/incidents/{number}",
        "/runs",
        "/actions",
        "/shadow",
        "/teaching",
    ):
        answers = api["paths"][f"/api/cells/{{cell}}{route}"]["get"]["responses"]
        schema = answers["200"]["content"]["application/json"]["schema"]
        reply = cell.client.get(CELL + route.format(number=1))
        validate(reply, schema | {"components": api["components"]})
        named = schema.get("items", schema)["$ref"].rpartition("/")[2]
        one = reply[0] if isinstance(reply, list) else reply
        assert one.keys() == api["components"]["schemas"][named]["properties"].keys(), route
