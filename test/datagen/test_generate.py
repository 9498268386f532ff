"""`labrobfail generate`, as a user runs it."""

import json
import resource
import socket
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from builders import in_this_process, json_lines, labrobfail
from ray_cluster import two_nodes
from rosbags.highlevel import AnyReader

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.generate import generate
from labrobfail_supervisor.datagen.plan import DataPlan, Recipe
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.sim.setup import Setup
from labrobfail_supervisor.sim.splits import Split

SCENARIOS = ("pick_flask", "open_drawer", "start_balance")
FLAGS = ["--episodes=8", "--seed=3", "--json", *(f"--scenario={name}" for name in SCENARIOS)]
COMMAND = [sys.executable, "-m", "labrobfail_supervisor", "generate", *FLAGS]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def recipe(**changes):
    return Recipe(
        **{"episodes": 2, "seed": 0, "scenarios": [load_scenario("pick_flask")], **changes}
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "set"
    [summary] = json_lines(labrobfail("generate", *FLAGS, "--out", folder))
    return folder, summary, lines(folder / "index.jsonl")


def test_each_failure_has_a_successful_twin_and_the_counts_agree(made):
    folder, summary, rows = made
    by_id, failures = {row["id"]: row for row in rows}, [row for row in rows if row["failure"]]
    assert (summary["episodes"], len(by_id)) == (8, 8)
    assert summary["failures"] == sum(summary["types"].values()) == len(failures) >= 3
    for row in failures:
        twin = by_id[row["twin"]]
        assert (twin["goal_met"], twin["failure"], twin["perturbation"]) == (True, False, None)
        assert all(twin[key] == row[key] for key in ("seed", "protocol", "scene"))
        before, onset = row["keyframes"][row["onset_keyframe"] - 1 :][:2]
        assert before["time_s"] < row["onset_s"] <= onset["time_s"]
    written_ns = [(folder / row["grid"]).stat().st_mtime_ns for row in rows]
    assert all(a <= b for a, b in zip(written_ns[::2], written_ns[1::2], strict=True))
    card = (folder / "README.md").read_text()
    assert "rule-made" in card and f"{len(failures)} are failures" in card
    assert cv2.imread(folder / "sheets/types.jpg").shape[1] == 6 * 224


def test_a_bag_has_three_views_and_the_commands_but_no_ground_truth(made):
    folder, _, rows = made
    row = next(row for row in rows if row["failure"])
    with AnyReader([folder / row["bag"]]) as bag:
        topics = {}
        for connection, _, data in bag.messages():
            topics.setdefault(connection.topic, []).append(
                bag.deserialize(data, connection.msgtype)
            )
    for view in ("front", "side", "wrist"):
        pictures = topics[f"/camera/{view}/image_raw/compressed"]
        assert len(pictures) == row["frames"]
        assert cv2.imdecode(pictures[0].data, cv2.IMREAD_COLOR).shape == (224, 224, 3)
    told, measured = (
        np.array([m.position[:7] for m in topics[name]])
        for name in ("/joint_commands", "/joint_states")
    )
    assert np.ptp(told, axis=0).max() > 0.2
    # The arm follows its commands a little late.
    assert np.abs(told[:-2] - measured[2:]).mean() < np.abs(told - measured).mean() < 0.02
    raw = b"".join(contents(folder / row["bag"]).values())
    for secret in (str(row["seed"]), row["perturbation"]["cause"], row["reason"]):
        assert secret.encode() not in raw


def test_the_questions_are_conversations_with_the_index_as_their_answers(made):
    folder, _, rows = made
    asked = {line["id"]: line for line in lines(folder / "qa.jsonl")}
    assert len(asked) == sum(6 if row["failure"] else 2 for row in rows)
    for row in rows:
        answers = {}
        for line in (line for line in asked.values() if line["episode"] == row["id"]):
            human, model = line["conversations"]
            assert (human["from"], model["from"], human["value"].count("<image>")) == (
                "human",
                "gpt",
                1,
            )
            assert not row["reason"] or row["reason"] not in human["value"]
            answers[line["question"]] = model["value"]
        assert cv2.imread(folder / line["image"]).shape == (224 * len(row["keyframes"]), 672, 3)
        assert answers["Q1"] in ("pick flask", "open drawer", "press balance")
        assert answers["Q2"] == ("yes" if row["failure"] else "no")
        if row["failure"]:
            assert (int(answers["Q3"]), answers["Q4"]) == (row["onset_keyframe"], row["severity"])
            assert answers["Q5"] == f"{row['category']}: {row['type']}"


@pytest.mark.long
def test_after_a_kill_it_resumes_to_the_same_bytes_and_leaves_no_worker(made, tmp_path):
    first = subprocess.Popen([*COMMAND, "--workers=1", f"--out={tmp_path}"], start_new_session=True)
    record, deadline_s = tmp_path / "pairs/000000.json", time.monotonic() + 120
    while not record.exists() and first.poll() is None and time.monotonic() < deadline_s:
        time.sleep(0.02)
    with pytest.raises(InputError, match="another `generate` is writing"):
        generate(recipe(), tmp_path, in_this_process)
    first.kill()
    first.wait()
    written_ns = record.stat().st_mtime_ns
    assert not (tmp_path / "index.jsonl").exists()
    (tmp_path / "episodes/000007").mkdir()
    (tmp_path / "episodes/000007/000007.mcap.partial").write_bytes(b"half")

    assert json_lines(labrobfail("generate", *FLAGS, "--out", tmp_path))[0]["episodes"] == 8
    assert contents(tmp_path) == contents(made[0])
    assert record.stat().st_mtime_ns == written_ns
    stats = [
        path.read_text().rpartition(")")[2].split()
        for path in Path("/proc").glob("[0-9]*/stat")
        if path.exists()
    ]
    assert not [stat for stat in stats if int(stat[2]) == first.pid and stat[0] != "Z"]


@pytest.mark.long
def test_a_full_disk_is_a_clear_error_and_nothing_half_written_stays(tmp_path):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    command = [*COMMAND, "--workers=1", f"--out={tmp_path}"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=small_files_only)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "File too large" in result.stderr and "goes on from them" in result.stderr
    assert list(contents(tmp_path)) == [Path("dataset.json")]


def test_it_grows_mends_a_damaged_episode_and_refuses_another_recipe(tmp_path):
    assert generate(recipe(episodes=1), tmp_path, in_this_process)["failures"] == 0
    assert generate(recipe(), tmp_path, in_this_process)["episodes"] == 2
    whole = contents(tmp_path)
    (tmp_path / "episodes/000001/000001.mcap").write_bytes(b"cut short")
    generate(recipe(), tmp_path, in_this_process)
    with pytest.raises(InputError, match="seed 0, not 1"):
        generate(recipe(seed=1), tmp_path, in_this_process)

    def interrupted(work, jobs):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generate(recipe(episodes=4000), tmp_path, interrupted)
    generate(recipe(), tmp_path, interrupted)
    with pytest.raises(InputError, match="holds other files"):
        generate(recipe(), tmp_path / "keyframes", in_this_process)
    assert contents(tmp_path) == whole


def test_an_unstable_episode_is_dropped_counted_and_drawn_again(tmp_path, monkeypatch):
    benches = []

    def unstable_the_second_time(*arguments):
        benches.append(Bench(*arguments))
        benches[-1].data.qvel[0] = 1e12 * (len(benches) == 2)
        return benches[-1]

    monkeypatch.setattr("labrobfail_supervisor.datagen.plan.Bench", unstable_the_second_time)
    summary = generate(recipe(), tmp_path, in_this_process)
    [dropped] = lines(tmp_path / "dropped.jsonl")
    assert (summary["episodes"], summary["dropped"], dropped["why"]) == (2, 1, "unstable")
    assert dropped["seed"] not in [row["seed"] for row in lines(tmp_path / "index.jsonl")]


def test_a_grid_too_tall_for_a_jpeg_has_smaller_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr("labrobfail_supervisor.datagen.recording.TALLEST_JPEG_PX", 300)
    generate(recipe(episodes=1), tmp_path, in_this_process)
    assert cv2.imread(tmp_path / "keyframes/000000.jpg").shape == (300, 300, 3)


def test_an_impossible_pose_is_never_labelled(tmp_path):
    far = load_scenario("pick_flask").model_dump(exclude_unset=True)
    far["labware"]["flask"]["position_m"] = (1.5, 0.0)
    with pytest.raises(InputError, match=r"every episode was dropped.*outside the workspace"):
        generate(recipe(scenarios=[far]), tmp_path, in_this_process)
    assert {row["why"] for row in lines(tmp_path / "dropped.jsonl")} == {"impossible_pose"}
    assert not (tmp_path / "index.jsonl").exists()


def test_episodes_of_one_look_share_their_labware_but_not_their_noise():
    protocol = load_scenario("pick_place")
    first, second, other = (
        Setup(protocol, seed, "none", split=Split("novel_both"), look=look)
        for seed, look in ((1, 7), (2, 7), (1, 8))
    )
    assert first.protocol == second.protocol != other.protocol
    assert not np.allclose(first.errors_m["acid_beaker"], second.errors_m["acid_beaker"])


def test_the_plan_spreads_types_evenly_and_shares_no_seed_between_data_sets():
    everything = [load_scenario(name) for name in BUILT_IN]
    plans = [
        DataPlan(recipe(episodes=4000, scenarios=everything, **other))
        for other in ({}, {"seed": 1}, {"split": "novel_both"})
    ]
    jobs = [plan.job(number) for plan in plans for number in range(1000)]
    seeds, types = zip(*(job.draws[0] for job in jobs), strict=True)
    assert len(set(seeds)) == len(jobs)
    shares = np.unique(types, return_counts=True)[1] / len(jobs)
    assert len(shares) == 11 and shares.min() > 0.05
    assert np.mean([job.good_id < job.perturbed_id for job in jobs]) == pytest.approx(0.5, abs=0.05)


@pytest.fixture
def ray_cluster():
    with two_nodes() as address:
        yield address


@pytest.mark.long
def test_a_two_worker_ray_cluster_gives_the_same_bytes(made, ray_cluster, tmp_path):
    json_lines(labrobfail("generate", *FLAGS, "--out", tmp_path, "--ray-address", ray_cluster))
    assert contents(tmp_path) == contents(made[0])

    command = ["experiment", "--scenario=start_balance", "--episodes=1", "--json"]
    [report] = json_lines(labrobfail(*command, "--ray-address", ray_cluster, cwd=tmp_path))
    assert [arm["success_rate"] for arm in report["arms"].values()] == [1] * 5


DYING_ON_RAY = """
import os, sys
from labrobfail_supervisor.workers import on_ray

def work(marker):
    if not os.path.exists(marker):
        open(marker, "w").close()
        os._exit(1)
    __import__("time").sleep(3)

list(on_ray(work, [sys.argv[2]], sys.argv[1]))
"""


@pytest.mark.long
def test_the_death_of_a_ray_worker_stays_out_of_standard_output(ray_cluster, tmp_path):
    command = [sys.executable, "-c", DYING_ON_RAY, ray_cluster, tmp_path / "died"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    assert (result.stdout, "worker died" in result.stderr) == ("", True)


def test_a_ray_address_where_nothing_listens_fails_at_once(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        result = labrobfail("generate", *FLAGS, "--out", tmp_path, "--ray-address", address)
    assert result.returncode == 2
    assert f"no Ray cluster answers at {address}" in result.stderr
