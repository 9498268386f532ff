"""Files that an earlier release has written. samples/README.md says what each is."""

import json
import re
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from builders import at, bench_photo
from drawn_task import RATE_HZ, scene, shares_of
from interface.web import restore_journal

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.console.auth import People, Person
from labrobfail_supervisor.console.config import ConsoleConfig, read_console_config
from labrobfail_supervisor.core.signals import Joints, StepEvent
from labrobfail_supervisor.core.verdict import Remedy, State, Verdict
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.datagen.store import Store, read_data_set
from labrobfail_supervisor.detectors.calibration import Calibration
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex import model as reflex
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.taught import card as taught
from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
from labrobfail_supervisor.detectors.vlm import prompt_format as vlm
from labrobfail_supervisor.evaluation.experiment import cases
from labrobfail_supervisor.evaluation.experiment.run import run_experiment
from labrobfail_supervisor.exam.beaker import read_beaker
from labrobfail_supervisor.exam.report import comparison, read_result
from labrobfail_supervisor.exam.server import Replies
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.policy.cloned import Cloned
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.stores import LatchStore, StoredLatch, StoredMemories
from labrobfail_supervisor.journal import history, models, run_history
from labrobfail_supervisor.journal.config import JournalConfig, read_journal_config
from labrobfail_supervisor.journal.store import Journal
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.bag import typestore
from labrobfail_supervisor.recordings.fields import TOPICS, from_message
from labrobfail_supervisor.recordings.labels import Labels, read_labels
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.storage.reader import BagReader
from labrobfail_supervisor.ros.gate_config import read_gate_config
from labrobfail_supervisor.serving import command as serving
from labrobfail_supervisor.serving.small.design import PHRASES
from labrobfail_supervisor.serving.small.transformer import as_transformer
from labrobfail_supervisor.sim.cell import Cell
from labrobfail_supervisor.supervision.config import SupervisorConfig, read_config
from labrobfail_supervisor.tools.service.plan import Choices
from labrobfail_supervisor.training.vlm import settings as tuning

SAMPLES = Path(__file__).resolve().with_name("samples")
CONFIG = SAMPLES / "config"
DOCUMENTS = {
    CONFIG / "supervisor.yaml": SupervisorConfig,
    CONFIG / "executor.yaml": ExecutorConfig,
    CONFIG / "guard.yaml": GuardConfig,
    CONFIG / "journal.yaml": JournalConfig,
    CONFIG / "console.yaml": ConsoleConfig,
    CONFIG / "protocol.yaml": Protocol,
    CONFIG / "cell.yaml": Cell,
    SAMPLES / "labels.yaml": Labels,
    SAMPLES / "latch/supervisor.json": StoredLatch,
    SAMPLES / "latch/guard.held.json": StoredMemories,
    SAMPLES / "calibration.json": Calibration,
    SAMPLES / "choices.json": Choices,
    SAMPLES / "reflex/model.json": reflex.ReflexCard,
    SAMPLES / "taught/model.json": taught.TaughtCard,
    SAMPLES / "taught_stills/model.json": taught.TaughtCard,
    SAMPLES / "taught_task/model.json": taught.TaughtCard,
    SAMPLES / "vlm/labrobfail.json": vlm.VlmCard,
    SAMPLES / "small_vlm/labrobfail.json": vlm.VlmCard,
    SAMPLES / "finetune/finetune.json": tuning.TuningSettings,
    SAMPLES / "experiment/experiment.json": cases.ExperimentSettings,
    SAMPLES / "data_set/dataset.json": Recipe,
}


def within(read, stored):
    """What was read, without the keys that the file does not have."""
    if isinstance(stored, dict):
        return {key: within(read[key], value) for key, value in stored.items()}
    if isinstance(stored, list):
        return [within(*pair) for pair in zip(read, stored, strict=True)]
    return read


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_value_of_a_document_is_read(path):
    stored = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_text())
    assert within(read_document(DOCUMENTS[path], path).model_dump(mode="json"), stored) == stored


def test_configs_mean_what_they_meant():
    cell = read_config(CONFIG / "supervisor.yaml")
    assert [camera.compressed for camera in cell.cameras.values()] == [True, False]
    assert (cell.detectors.taught.model, cell.detectors.vlm.max_age_s) == (
        CONFIG / "rack_model",
        30,
    )
    guard, executor = (read_gate_config(CONFIG / f"{name}.yaml") for name in ("guard", "executor"))
    assert any("left_arm" in repr(call) for call in guard.devices["arm"].hold)
    assert [call.topic for call in guard.devices["hotplate"].on_stop] == ["hotplate/setpoint"]
    assert executor.gripper.action_type == "GripperCommand"
    assert read_journal_config(CONFIG / "journal.yaml").folder == CONFIG / "records"
    assert read_console_config(CONFIG / "console.yaml").cells[0].journal == CONFIG / "records"


def test_protocol():
    protocol = read_document(Protocol, CONFIG / "protocol.yaml")
    assert [step.irreversible for step in protocol.steps] == [False, True, True]
    assert protocol.clash(["water"], ["sulfuric_acid"])
    assert not protocol.clash(["sulfuric_acid"], ["water"])


def test_labels():
    good, failed = read_labels(SAMPLES)
    assert (good.run, good.failure) == (SAMPLES / "data_set/episodes/000001", None)
    assert (failed.protocol, failed.failure.onset_s) == (CONFIG / "protocol.yaml", 4.2)


def test_people():
    people = People(SAMPLES / "people.json")
    assert people.bearer("sample-token") == Person("night shift", "viewer")
    assert people.bearer("another") is None


def test_latch(tmp_path):
    store = LatchStore(Path(shutil.copy(SAMPLES / "latch/supervisor.json", tmp_path)))
    store.close(clean=True)
    assert (store.unclean, store.found.maintenance, store.found.released) == ("", True, ("stop-1",))
    assert (store.found.stop.stage, store.found.stop.freeze) == ("acknowledged", True)


def test_journal(tmp_path):
    restore_journal(tmp_path)
    record = history.record(journal := Journal(tmp_path), 1)
    assert (record.incident.step_id, record.clip) == ("place_acid", "20261226T195037Z-1")
    notes = [note.what for note in history.timeline(journal, 1)]
    assert notes == ["stopped", "seen", "at rest", "label"]


def test_journal_of_format_2(tmp_path):
    restore_journal(tmp_path, 2)
    [record] = run_history.find(journal := Journal(tmp_path), run_history.RunSearch(text="askew"))
    assert (record.run.outcome, record.good, record.corrections[0][1]) == (
        "finished",
        True,
        "Shift by 2 mm.",
    )
    [model] = models.newest_first(journal)
    assert (model.state, model.runs, model.trials[0].state) == ("ready", (1,), "ok")


def test_calibration():
    calibration = read_document(Calibration, SAMPLES / "calibration.json")
    states = [calibration.apply(Verdict(State.FAILURE, score)).state for score in (0.34, 0.35)]
    assert states == ["ok", "failure"]


def test_reflex_model():
    assert ReflexConfig(model=SAMPLES / "reflex").build().cadence == "frames"
    views = {view: np.zeros((192, 192, 3), np.uint8) for view in ("front", "side", "wrist")}
    views["side"][48:56, 96:104] = (255, 0, 0)
    views["front"][48:56, 96:104] = (0, 0, 255)
    seen = reflex.KeypointNetwork(SAMPLES / "reflex/network.onnx").find(list(views.values()))
    assert (seen.view.tolist(), seen.mark.tolist()) == ([1], [LandmarkKind.PALM_LEFT])
    assert seen.place[0] * 192 == pytest.approx([102, 52])


def test_taught_model():
    detector = TaughtConfig(model=SAMPLES / "taught").build()

    def judge(photo):
        pixels = cv2.resize(photo, (160, 120), interpolation=cv2.INTER_AREA)
        return detector.judge(Observation(FrameSet(0, {"camera": Frame(pixels, 0, 0.0)})))

    assert judge(bench_photo(30)).state == "ok"
    moved = judge(bench_photo(31, (400, 200)))
    assert (moved.state, moved.failure_type) == ("failure", "target_positioning_deviation")


def test_taught_model_of_stills():
    detector = TaughtConfig(model=SAMPLES / "taught_stills").build()
    photos = bench_photo(30), bench_photo(31, (400, 200))
    small = (cv2.resize(photo, (160, 120), interpolation=cv2.INTER_AREA) for photo in photos)
    sets = (FrameSet(0, {"camera": Frame(pixels, 0, 0.0)}) for pixels in small)
    assert [detector.judge(Observation(frames)).state for frames in sets] == ["ok", "failure"]


def test_taught_model_of_a_task():
    detector, shares = TaughtConfig(model=SAMPLES / "taught_task").build(), shares_of(9)

    def failures(shares):
        detector.begin_recording(complete=True)
        frames = (Frame(scene(share, 9), 0, n / RATE_HZ) for n, share in enumerate(shares))
        verdicts = [detector.judge(Observation(FrameSet(0, {"front": f}))) for f in frames]
        return {v.failure_type for v in (*verdicts, detector.end_recording()) if v.state != "ok"}

    assert (failures(shares), failures(shares[:30])) == (set(), {"incomplete_trajectory"})


def test_tuned_vlm(monkeypatch):
    monkeypatch.setattr(serving, "has_gpu", lambda: True)
    server = serving.plan_server(serving.Wishes(str(SAMPLES / "vlm"), vllm=sys.executable))
    assert (server.dialect.layout, server.dialect.tile_px) == ("strips", 64)
    assert server.dialect.tuned


def test_small_vlm():
    shapes, phrases = (
        json.loads((SAMPLES / f"small_vlm/{name}.json").read_text())
        for name in ("shapes", "phrases")
    )
    tower = as_transformer({name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    assert tower["connector.modality_projection.proj.weight"].shape == (576, 144 * 768)
    assert (list(PHRASES), shapes["phrases"][0]) == (phrases, len(PHRASES))


def test_cloned_policy():
    policy = Cloned(SAMPLES / "policy/policy.npz")
    balance = {"position_m": (0.58, 0.02), "height_m": 0.035}
    policy.reset({"name": "start_balance", "labware": {"balance": balance}})
    chunk = policy.act({"joints": np.array([0, -0.3, 0, -2.2, 0, 1.9, 0.8, 0.04])})
    assert chunk.shape == (8, len(panda.JOINT_NAMES))
    assert chunk[-1, :4] == pytest.approx([-0.3601, -0.3986, 0.1649, -2.3465], abs=1e-4)


def test_an_experiment_gives_its_report_again_without_running_anything(tmp_path):
    folder = Path(shutil.copytree(SAMPLES / "experiment", tmp_path / "experiment"))
    before = json.loads((folder / "report.json").read_text())
    settings = read_document(cases.ExperimentSettings, folder / "experiment.json")
    report = run_experiment(settings, 2, folder, None, lambda done, total: None)
    for name, arm in before["arms"].items():
        for key in ("success_rate", "hazard_rate", "stop_rate", "added_time_s"):
            assert report["arms"][name][key] == arm[key]
    assert report["arms"]["blind_retry"]["success_rate"] == 0.5


def test_an_exams_questions_replies_and_result(tmp_path):
    folder = Path(shutil.copytree(SAMPLES / "exam", tmp_path / "exam"))
    grasp, carry, order, blanks = read_beaker(folder / "beaker.jsonl").questions
    assert (grasp.truth, grasp.box, carry.truth[1]) == ([0.25, 0.625], (0.25, 0.25), [0.5, 0.25])
    assert (order.truth, order.footage.frames, blanks.truth) == ("B", 8, ["flask", "hotplate"])
    replies = Replies(folder / "replies.jsonl")
    for line in map(json.loads, (folder / "replies.jsonl").read_text().splitlines()):
        assert replies.get(line["key"]).text == line["text"]
    stored = json.loads((path := folder / "result.json").read_text())
    assert within(read_result(path).model_dump(mode="json"), stored) == stored
    path.rename(folder / "beaker-model.json")
    assert "33.3 (" in comparison(folder, "beaker").decode()


def test_data_set():
    recipe, (failed, good) = read_data_set(folder := SAMPLES / "data_set")
    assert (failed.twin, good.failure, failed.type) == (good.id, False, "pose_control_error")
    assert (failed.onset_s, failed.keyframe_at(failed.onset_s)) == (2.7, 1)
    assert failed.correction.rotation_rad == (0.0362, -0.3426, 0.1372)
    assert Store(folder, recipe).missing() == []
    [frames] = (each.frames for each in open_run(folder / failed.bag) if isinstance(each, FrameSet))
    shapes = {view: frame.pixels.shape for view, frame in frames.items()}
    assert shapes == dict.fromkeys(("front", "side", "wrist"), (64, 64, 3))


def test_an_episode_plays_as_a_run():
    step, joints, frames, gate = run = open_run(SAMPLES / "episode")
    stamp_ns = at(0).stamp_ns
    assert step == StepEvent(
        stamp_ns, "run-1", "pour_acid", "inspect", "acid", 3, run.protocol_yaml()
    )
    assert (joints, run.warnings) == (Joints(stamp_ns, {"elbow": 0.5}), [])
    assert frames.frames["front"].pixels[8, 12] == pytest.approx([200, 40, 40], abs=3)
    assert (gate.kind, gate.stop.covers) == ("python", ("stop-2", "stop-3"))


def test_every_message_of_an_episode_is_read():
    bag, read = BagReader(SAMPLES / "episode", pytest.fail), {}
    kinds = {f"/{topic}": kind for kind, (topic, _) in TOPICS.items()}
    for entry in bag.entries(kinds):
        message = typestore().deserialize_cdr(entry.data, bag.topics[entry.topic].type)
        read[entry.topic.removeprefix("/supervisor/")] = from_message(kinds[entry.topic], message)
    remedy = Remedy("shift", (0.012, 0, 0), (0, 0, 0.1), "tool", "acid", "Move 12 mm forward.")
    verdict, correction = read["verdict"], read["correction"]
    assert (verdict.score, verdict.onset_frame, verdict.extra) == (0.9, 4, {"rule": "aim"})
    assert (verdict.remedy, verdict.region) == (remedy, (0.25, 0.25, 0.5, 0.75))
    assert (correction.remedy, correction.expires_ns) == (remedy, at(3).stamp_ns)
    assert (read["permit"].allowed, read["permit"].correction_id) == (False, "correction-1")
    assert read["correction_result"].outcome == "interrupted"
    assert read["stop"] == read_document(StoredLatch, SAMPLES / "latch/supervisor.json").stop
    assert (read["operator_action"].action, read["operator_action"].accepted) == ("reset", False)


def test_every_format_in_the_docs_has_a_sample():
    samples = {
        "supervisor, executor, guard, journal and console config": "config",
        "journal": "../../journal/format1.sql",
        "choices": "choices.json",
        "people": "people.json",
        "protocol": "config/protocol.yaml",
        "`reflex` model": "reflex",
        "simulated cell": "config/cell.yaml",
        "cloned policy": "policy",
        "experiment": "experiment",
        "BEAKER questions": "exam/beaker.jsonl",
        "exam result": "exam/result.json",
        "exam replies": "exam/replies.jsonl",
        "`taught` model": "taught",
        "calibration": "calibration.json",
        "tuned VLM": "vlm",
        "small VLM": "small_vlm",
        "`finetune`'s work folder": "finetune",
        "labels": "labels.yaml",
        "latch": "latch",
        "episode": "episode",
        "data set": "data_set",
    }
    table = (SAMPLES.parents[2] / "docs/interface.md").read_text().partition("## Formats")[2]
    listed = re.findall(r"^\| (.+?) \|", table, re.M)[2:]
    assert [name for name in listed if not (SAMPLES / samples.get(name, "?")).exists()] == []
    assert len(listed) == len(samples)
