"""`labrobfail exam expvid` and `beaker`, against a server that answers as each test has it."""

import base64
import json
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from builders import LABROBFAIL, picture, save
from headless_browser import PHONE, chromium, fits, open_page
from typer.testing import CliRunner

from labrobfail_supervisor.cli.main import app
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.exam import beaker, expvid, sampling, server
from labrobfail_supervisor.exam.question import Footage, Form

SECRET = "the narrator gives it away"
RIGHT = {
    Form.CHOICE: ("B", "The answer is (B)."),
    Form.NUMBER: ("7", "Step 7"),
    Form.STEPS: (["2", "3"], "2, 3"),
    Form.BLANKS: (["salt", "cell wall"], '["Salt", "the cell wall"]'),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        *shown, words = body["messages"][0]["content"]
        jpegs = [base64.b64decode(part["image_url"]["url"].split(",")[1]) for part in shown]
        self.server.asked.append((words["text"], [decoded(jpeg) for jpeg in jpegs]))
        reply = self.server.answer(words["text"])
        if isinstance(reply, int):
            return self.send(reply, {"error": {"message": "out of order"}})
        choice = {"message": {"content": reply}, "finish_reason": self.server.ending}
        return self.send(200, {"choices": [choice]})

    def send(self, status, body):
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(answer, models=("model",)):
    """`answer` gives text, or the status of an error."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.answer, served.models, served.asked, served.ending = answer, models, [], "stop"
        served.url = f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


def video(path, count, codec="h264"):
    """Each frame's brightness is its index."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10, {"g": "25", "bf": "2"})
        stream.width, stream.height, stream.thread_count = 64, 48, 1
        for index in range(count):
            pixels = np.full((48, 64, 3), index, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path


def knowing(words):
    return next((reply for form, (_, reply) in RIGHT.items() if f"<{form}>" in words), "yes")


def row(form, name="1", **changes):
    options = {"options": {"A": "x", "B": "y", "C": None}} if form is Form.CHOICE else {}
    fields = {"id": name, "video_path": "videos/a.mp4", "question": f"<{form}> {name}?"}
    answer = {"answer": RIGHT[form][0], "asr_caption": SECRET}
    return json.dumps(fields | options | answer | changes)


def annotate(task, *lines):
    path = Path(f"set/annotations/level{expvid.TASKS[task][0]}/{task}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\r\n".join(["\ufeff" + lines[0], "", *lines[1:]]).encode())
    return path


def choices(count):
    annotate("tools", *(row(Form.CHOICE, f"q{number}") for number in range(count)))


def exam(line, served=None):
    flags = ["--vlm-url", served.url] if served else []
    result = CliRunner().invoke(app, ["exam", *line.split(), *flags, "--json"])
    if result.exception:
        raise result.exception
    return json.loads(result.stdout)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(server, "PAUSES_S", (0, 0))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    video(tmp_path / "set/videos/a.mp4", 3)


def test_all_ten_tasks_of_expvid_are_sat_without_its_captions():
    video(Path("set/videos/a.mp4"), 130)
    for task, (_, form) in expvid.TASKS.items():
        annotate(task, row(form, task))
    with serving(knowing) as served:
        report = exam("expvid set", served)
    assert (report["answered"], report["tasks"]) == (10, dict.fromkeys(expvid.TASKS, 1))
    assert (report["blanks_scored_by"], report["problems"]) == ("normalised match", [])
    shapes = sorted((len(shown), *shown[0].shape[:2]) for _, shown in served.asked)
    assert shapes == [(8, 48, 64)] * 4 + [(32, 48, 64)] * 4 + [(32, 96, 128)] * 2
    assert not any(SECRET in words for words, _ in served.asked)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.avi", "mpeg4")])
def test_frames_are_the_middles_of_equal_parts(name, codec):
    path = video(Path(name), 200, codec)
    pictures, frames = sampling.pictures_of(Footage(path, 4), 32)
    assert [decoded(each).mean() for each in pictures] == pytest.approx([25, 75, 125, 175], abs=3)
    assert (frames, decoded(pictures[0]).shape) == (4, (24, 32, 3))
    [grid], _ = sampling.pictures_of(Footage(path, 4, grids=True), 128)
    assert decoded(grid)[40::48, 50::64, 0].ravel() == pytest.approx([25, 75, 125, 175], abs=3)


def test_bad_rows_and_videos_are_named_and_the_run_goes_on():
    Path("set/videos/torn.mp4").write_bytes(b"no video")
    save(Path("private.png"), picture(0))
    bad = [{"answer": "C"}, {"question": None}, {"video_path": "../private.png"}]
    lost = [{"video_path": f"videos/{name}.mp4"} for name in ("gone", "torn", "\0")]
    lines = [row(Form.CHOICE, f"q{n}", **each) for n, each in enumerate([{}, *bad, *lost])]
    path = annotate("tools", *lines, "{torn", "[1]", row(Form.CHOICE, "mute"))
    path.write_bytes(path.read_bytes() + b"\n\xff\n")
    with serving(lambda words: "Hard to say." if "mute" in words else "B") as served:
        report = exam("expvid set", served)
    counts = [report[key] for key in ("answered", "unparsed", "bad_rows", "skipped", "errors")]
    assert (counts, report["tasks"]) == ([2, 1, 6, 3, 0], {"tools": 0.5})
    assert len(report["absent_tasks"]) == 9
    assert "&lt;choice&gt; mute?" in Path(report["html"]).read_text()
    for words in (
        "line 3: q1",
        "line 4: q2",
        "outside",
        "line 9",
        "line 12",
        "gone.mp4",
        "torn.mp4",
    ):
        assert words in "".join(report["problems"])


def test_an_answer_may_be_a_list_or_its_text():
    gaps = "____ in the ____"
    phrases = ("salt | wall", "salt; wall", "salt, wall", '["salt", "wall"]', "['salt', 'wall']")
    annotate("scientific_discovery", *(row(Form.BLANKS, question=gaps, answer=a) for a in phrases))
    annotate("experimental_conclusion", row(Form.BLANKS, question="____", answer="salt, wall"))
    annotate("sequence_generation", *(row(Form.STEPS, answer=a) for a in ("2, 3", "['2', '3']")))
    annotate("tools", row(Form.CHOICE, answer=["b"]), row(Form.CHOICE, answer=["A", "B"]))
    question_set = expvid.read_expvid(Path("set"))
    truths = [question.truth for question in question_set.questions]
    assert truths == ["B", [2, 3], [2, 3], ["salt, wall"], *[["salt", "wall"]] * 5]
    assert len(question_set.left_out) == 1


def test_half_a_character_in_a_replys_json_spoils_no_report():
    annotate("scientific_discovery", row(Form.BLANKS))
    with serving(lambda words: r'["salt", "\ud83d wall"]') as served:
        assert exam("expvid set", served)["tasks"] == {"scientific_discovery": 0.5}


def test_a_servers_error_is_not_scored_and_is_asked_again_on_resuming():
    choices(4)
    hiccups = [503]
    with serving(lambda w: 500 if "q1" in w else hiccups.pop() if hiccups else "B") as served:
        first = exam("expvid set --concurrency 1", served)
        served.answer, served.asked = lambda words: "A", []
        second = exam("expvid set", served)
    assert (first["answered"], first["errors"], first["tasks"]) == (3, 1, {"tools": 1})
    assert (second["reused"], second["errors"], second["tasks"]) == (3, 0, {"tools": 0.75})
    assert len(served.asked) == 1


def test_a_server_that_has_died_is_given_up_on():
    choices(40)
    with serving(lambda words: 400) as served, pytest.raises(InputError, match="out of order"):
        exam("expvid set --concurrency 1", served)
    assert len(served.asked) == 9


def test_a_reply_that_runs_out_of_tokens_is_still_the_models():
    choices(1)
    with serving(lambda words: "B. It is a \ud83d") as served:
        served.ending = "length"
        report = exam("expvid set", served)
    assert (report["tasks"], report["cut_off"]) == ({"tools": 1}, 1)


def test_nothing_is_reused_after_a_change():
    choices(1)
    with serving(knowing, ("model", "other")) as served, serving(knowing) as elsewhere:
        assert [exam("expvid set", served)["reused"] for _ in range(2)] == [0, 1]
        changes = ("--vlm-model other", "--blind", "--frames 2", "--grids", "--size-px 64")
        for flags in (*changes, "--max-tokens 9", "--fresh"):
            assert exam(f"expvid set {flags}", served)["reused"] == 0, flags
        assert exam("expvid set", elsewhere)["reused"] == 0
        video(Path("set/videos/a.mp4"), 4)
        assert exam("expvid set", served)["reused"] == 0
    assert [len(shown) for _, shown in served.asked] == [3, 3, 0, 2, 1, 3, 3, 3, 4]


def test_a_torn_line_is_asked_again_and_a_newer_format_is_refused():
    choices(3)
    with serving(knowing) as served:
        exam("expvid set", served)
        [kept] = Path("out/exam/replies").iterdir()
        kept.write_bytes(kept.read_bytes()[:-9])
        assert [exam("expvid set", served)["reused"] for _ in range(2)] == [2, 3]
        kept.write_text('{"format": 2}')
        with pytest.raises(InputError, match="version 2 is not known"):
            exam("expvid set", served)


@pytest.mark.long
def test_a_killed_exam_resumes_past_a_torn_line():
    choices(6)
    both_waiting, killed = threading.Barrier(3), threading.Event()

    def answer(words):
        if "q4" in words or "q5" in words:
            both_waiting.wait(120)
            killed.wait(120)
        return "B"

    with serving(answer) as served:
        command = [*LABROBFAIL, "exam", "expvid", "set", "--vlm-url", served.url, "--concurrency=2"]
        with subprocess.Popen(command) as child:
            try:
                both_waiting.wait(120)
            finally:
                child.kill()
        killed.set()
        [kept] = Path("out/exam/replies").iterdir()
        kept.write_bytes(kept.read_bytes()[:-9])
        served.answer = knowing
        reports = [exam("expvid set", served) for _ in range(2)]
    assert [(each["answered"], each["reused"]) for each in reports] == [(6, 3), (6, 6)]


def test_a_judge_scores_the_blanks_and_its_failure_is_no_wrong_answer():
    annotate("scientific_discovery", row(Form.BLANKS, "q0"), row(Form.BLANKS, "q1"))

    def judging(words):
        return "Hmm." if "q1" in words else "Yes." if "NaCl" in words else "No."

    with serving(lambda words: "NaCl | roof") as served, serving(judging, ["wise"]) as judge:
        assert exam("expvid set", served)["tasks"] == {"scientific_discovery": 0}
        first = exam(f"expvid set --judge-url {judge.url}", served)
        judge.answer = lambda words: "yes"
        second = exam(f"expvid set --judge-url {judge.url}", served)
    assert (first["blanks_scored_by"], first["errors"]) == ("the judge wise", 1)
    assert [each["tasks"]["scientific_discovery"] for each in (first, second)] == [0.5, 0.75]
    assert len(served.asked) == 2
    assert not any(SECRET in words or shown for words, shown in judge.asked)


def test_a_fresh_exam_keeps_the_judges_own_answers():
    annotate("scientific_discovery", row(Form.BLANKS))
    with serving(lambda words: "yes", ("model", "wise")) as served:
        exam("expvid set --vlm-model wise", served)
        exam("expvid set --judge-model wise --fresh", served)
        assert exam("expvid set --vlm-model wise", served)["reused"] == 1


def write_beaker(*rows):
    save(Path("set/wide.png"), picture(0, 1600, 800))
    lines = (json.dumps({"id": n, "question": "?", **each}) for n, each in enumerate(rows))
    Path("set/b.jsonl").write_text("\n".join(lines))


GRASP = {"task": "affordance_grounding", "image": "wide.png", "box_px": [300, 500, 500, 700]}
CARRY = {"task": "trajectory_planning", "image": "wide.png", "path_px": [[400, 600], [800, 200]]}
CHOOSE = {"question": "<choice>", "options": {"A": "x", "B": "y"}, "answer": "B"}


@pytest.mark.parametrize(
    ("coordinates", "corner", "path"),
    [
        ("pixels", "400 pixels at the bottom", [[200, 300], [400, 100]]),
        ("0-1", "1 at the bottom", [[0.25, 0.75], [0.5, 0.25]]),
        ("0-1000", "1000 at the bottom", [[250, 750], [500, 250]]),
    ],
)
def test_coordinates_are_those_of_the_picture_that_is_sent(coordinates, corner, path):
    write_beaker(GRASP, CARRY)
    with serving(lambda words: str(path if "waypoints" in words else path[0])) as served:
        report = exam(f"beaker set/b.jsonl --size-px 800 --coordinates {coordinates}", served)
    assert report["tasks"] == {"affordance_grounding": 1, "trajectory_planning": 1}
    for words, [shown] in served.asked:
        assert (corner in words, shown.shape) == (True, (400, 800, 3))


def test_beakers_eleven_tasks_with_its_sampling_and_captions():
    video(Path("set/videos/a.mp4"), 130)
    rows = [{"task": t, "video": "videos/a.mp4", **CHOOSE} for t in list(beaker.DIMENSIONS)[2:]]
    rows[0] = {"task": "equipment_recognition", "image": "wide.png", "answer": "flask"}
    rows[-2]["caption"] = "First it is weighed."
    bad = [GRASP | {"box_px": [0, 0, 1601, 9]}, GRASP | {"task": "x"}, GRASP | {"format": 2}]
    write_beaker(
        GRASP, CARRY, *rows, *bad, *(GRASP | {"image": n} for n in ("gone.png", "x" * 300))
    )
    truth = exam("beaker set/b.jsonl --answerer truth")
    assert (truth["tasks"], truth["bad_rows"]) == (dict.fromkeys(beaker.DIMENSIONS, 1), 5)
    assert (len(truth["tasks"]), len(truth["groups"])) == (11, 4)
    with serving(knowing) as served:
        exam("beaker set/b.jsonl --concurrency 1", served)
        for variant in ("only", "added"):
            report = exam(f"beaker set/b.jsonl --captions {variant}", served)
            assert (report["tasks"], report["skipped"]) == ({"step_order_mid": 1}, 10)
    seen = [(len(shown), "weighed" in words) for words, shown in served.asked]
    assert seen[-5:] == [(8, False), (32, False), (32, False), (0, True), (32, True)]
    assert "128 frames" in served.asked[-3][0]


@pytest.mark.long
def test_the_report_compares_models_and_their_words_stay_words():
    choices(2)
    rude = "<script>alert(1)</script><img src=//x/y>"
    with serving(knowing, ["good"]) as good, serving(lambda words: rude, ["<i>bad"]) as bad:
        page_path = Path([exam("expvid set", each) for each in (good, bad)][1]["html"])
    with chromium() as browser, open_page(browser, page_path.resolve().as_uri(), PHONE) as page:
        rows = [each.split("\t") for each in page.locator(".scores tr").all_inner_texts()]
        assert rows[0] == ["Task", "Chance", "<i>bad", "good"]
        assert rows[2] == ["tools", "50.0", "0.0 (0.0 to 65.8; n=2)", "100.0 (34.2 to 100.0; n=2)"]
        page.locator("summary").first.click()
        assert rude in page.locator(".words").inner_text()
        assert fits(page)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("expvid", "give the folder"),
        ("expvid set", "has no ExpVid question"),
        ("expvid set --captions added", "is for `exam beaker`"),
        ("beaker set", "a directory"),
        ("sim set", "takes no path"),
        ("sim --vlm-url localhost", "not a URL"),
    ],
)
def test_bad_input_is_named(line, complaint):
    with pytest.raises(InputError, match=complaint):
        exam(line)
