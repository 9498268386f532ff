"""`finetune`, on a tiny random Qwen3-VL."""

import base64
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import bench_photo, in_this_process, json_lines, labrobfail, save
from safetensors.torch import load_file
from tiny_vlms import save_tiny_qwen
from transformers import AutoModelForImageTextToText
from vllm_standin import listing, serve, streamed

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.generate import generate
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.evaluation.bench.run import run_bench
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.supervision.detector_choice import choose_detector
from labrobfail_supervisor.training.vlm import fitting
from labrobfail_supervisor.training.vlm.examples import examples_of
from labrobfail_supervisor.training.vlm.families import family_of
from labrobfail_supervisor.training.vlm.finetune import finetune
from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.packing import pack, prompt_pieces
from labrobfail_supervisor.training.vlm.runs import read_groups
from labrobfail_supervisor.training.vlm.settings import PRESETS, TuningSettings
from labrobfail_supervisor.training.vlm.windows import choose_windows
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

SMALL = {"steps": 3, "batch": 2, "rank": 4, "learning_rate": 0.01, "vision_learning_rate": 0.001}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finetune")
    recipe = Recipe(episodes=4, seed=2, scenarios=[load_scenario("pick_flask")])
    generate(recipe, folder / "data", in_this_process)
    save_tiny_qwen(folder / "base")
    return folder


@pytest.fixture(scope="module")
def settings(folder):
    preset = PRESETS["qwen3-vl-8b"]
    own = {"data": [folder / "data"], "base": str(folder / "base"), "bf16": False}
    return TuningSettings(**preset | SMALL | own | {"dialect": preset["dialect"] | {"tile_px": 64}})


@pytest.fixture(scope="module")
def tuned_model(folder, settings):
    """As it was when its training ended, with LoRA not merged."""
    finetune(settings, folder / "out", folder / "work", False, lambda line: None)
    base = folder / "base"
    tuned_model = TunedModel(base, family_of(base, settings.dialect), settings, folder)
    tuned_model.load_state_dict(WorkFolder(folder / "work", False).read()["model"], strict=False)
    return tuned_model.eval()


def whole_examples(settings, seed=1):
    random = np.random.default_rng(seed)
    windows = choose_windows(read_groups(settings.data)[0], settings.dialect, 1.0, random)
    assert not windows[0].live
    return windows, examples_of(windows, settings.dialect, 1.0, random)


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_the_vision_side_and_lora_learn_and_the_language_weights_do_not(folder, tuned_model):
    base, merged = weights(folder / "base"), weights(folder / "out")
    tuned = {k.replace(".base_layer", ""): v for k, v in tuned_model.model.state_dict().items()}
    for name, before in base.items():
        assert torch.equal(tuned[name], before) == ("visual" not in name), name
        assert torch.equal(merged[name], before) == ("visual" not in name and "_proj" not in name)
    lora = [value for name, value in tuned.items() if "lora_B" in name]
    assert len(lora) == 14
    assert all(value.abs().max() > 0 for value in lora)
    stored = WorkFolder(folder / "work", False).read()["optimizer"]["param_groups"]
    assert [group["lr"] for group in stored] == pytest.approx([0.01 / 3, 0.001 / 3])
    trained = [name for group in stored for name in group["params"]]
    assert all("visual" in name or "lora_" in name for name in trained)


@torch.no_grad()
def test_the_export_asked_one_question_at_a_time_gives_the_logits_of_training(
    folder, settings, tuned_model
):
    """So packing, positions and merging are all checked against transformers' own way."""
    family, (_, examples) = family_of(folder / "out", settings.dialect), whole_examples(settings)
    exported, image = AutoModelForImageTextToText.from_pretrained(folder / "out"), "<|image_pad|>"
    alone = []
    for example in examples:
        pieces, tokens = list(prompt_pieces(example, family)), []
        for piece in pieces:
            tokens += [family.token(image)] * 24 if isinstance(piece, bytes) else [piece]
        answer = family.tokenizer.encode(example.answer + "<|im_end|>" * example.finished)
        given = torch.tensor([tokens + answer[:-1]])
        logits = exported(
            input_ids=given,
            mm_token_type_ids=(given == family.token(image)).int(),
            **family.pixels([piece for piece in pieces if isinstance(piece, bytes)]),
        ).logits[0]
        alone.append(logits[-len(answer) if example.finished else -1 :])
    packed = pack(examples, family)
    assert torch.allclose(tuned_model(packed), torch.cat(alone), atol=1e-4)
    untuned = TunedModel(folder / "base", family, settings, folder)
    assert not torch.allclose(untuned(packed), torch.cat(alone), atol=0.1)
    taught = family.tokenizer.decode(packed.targets)
    assert "Protocol" not in taught
    assert '{"failure":true,"severity":' in taught


def test_a_failure_is_taught_from_its_onset_and_not_before(settings):
    windows, examples = whole_examples(settings)
    said = [example.answer.endswith("true") for example in examples if not example.finished]
    onsets = [window.onset if window.run.failure else 99 for window in windows]
    counts = [range(len(window.clips)) for window in windows]
    assert said == [n >= onset for onset, each in zip(onsets, counts, strict=True) for n in each]
    assert 0 < min(onsets) < 99


def test_the_client_sends_the_very_words_and_pictures_that_were_taught(folder, settings):
    with serve(streamed('{"failure":false}'), listing("m", settings.dialect.served_name)) as server:
        detectors, out = choose_detector("vlm", vlm_url=server.url), folder / "report"
        run_bench(folder / "data", detectors, "cameras", False, out, in_this_process, print)
    sent = [
        [p.get("text") or base64.b64decode(p["image_url"]["url"].split(",")[1]) for p in content]
        for content in (body["messages"][0]["content"] for _, _, body in server.requests)
    ]
    for window in whole_examples(settings)[0]:
        unnamed = replace(window, clips=[replace(clip, event=None) for clip in window.clips])
        examples = examples_of([unnamed], settings.dialect, 0.0, np.random.default_rng(0))
        assert list(examples[-1].question) in sent


def test_an_interrupted_run_ends_with_the_same_weights(folder, settings, tuned_model, monkeypatch):
    def interrupt(line):
        if line.startswith("step 2"):
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "CHECKPOINT_PERIOD_S", 0)
    out, work, said = folder / "again", folder / "again-work", []
    with pytest.raises(KeyboardInterrupt):
        finetune(settings, out, work, False, interrupt)
    with pytest.raises(InputError, match="differs in rank"):
        finetune(settings.model_copy(update={"rank": 8}), out, work, False, print)
    finetune(settings, out, work, False, said.append)
    assert said[0] == "Resuming after step 1 of 3"
    torch.testing.assert_close(weights(out), weights(folder / "out"))
    assert len((out / "curves.jsonl").read_text().splitlines()) == 3
    assert "LoRA of rank 4" in (out / "README.md").read_text()


def test_a_finished_run_is_not_exported_over_other_files(folder, settings, tuned_model, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    # As an export to another folder leaves it when it is cut short.
    (folder / "work/export").mkdir()
    with pytest.raises(InputError, match="holds other files"):
        finetune(settings, tmp_path, folder / "work", False, print)


@pytest.mark.long
@pytest.mark.parametrize("sharing", [[], ["--fsdp"]])
def test_two_processes_learn_what_one_does(folder, tuned_model, sharing, tmp_path):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in SMALL.items()]
    flags += ["--base", folder / "base", "--tile-px=64", "--no-bf16", "--out", tmp_path / "two"]
    result = labrobfail("finetune", folder / "data", *flags, "--processes=2", *sharing, "--json")
    assert json_lines(result)[0]["training"]["steps"] == 3
    torch.testing.assert_close(
        weights(tmp_path / "two"), weights(folder / "out"), atol=5e-4, rtol=0
    )


def labelled(folder, *recordings):
    for number in range(4):
        save(folder / f"run/{number}.jpg", bench_photo(number))
    (folder / "labels.yaml").write_text(json.dumps({"recordings": recordings}))
    return folder / "labels.yaml"


def test_a_labs_own_recordings_are_learnt_from(folder, settings, tmp_path):
    spill = {"type": "object_slippage", "severity": "critical", "onset_s": 0.1}
    labels = labelled(
        tmp_path,
        {"run": "run", "failure": None},
        {"views": {"left": "run", "right": "run"}, "failure": spill},
        {"run": str(folder / "data/episodes/000000"), "failure": None},
    )
    own = settings.model_copy(update={"data": (labels,)})
    made = finetune(own, tmp_path / "out", tmp_path / "work", False, print).training
    assert (made["runs"], made["failures"], made["generated_runs"]) == (3, 1, 0)


@pytest.mark.parametrize(
    ("recording", "message"),
    [
        ({"run": "run"}, "failure"),
        ({"run": "gone", "failure": None}, "gone does not exist"),
        ({"failure": None}, "either 'run' or 'views'"),
        (
            {
                "run": "run",
                "failure": {"type": "step_omission", "severity": "minor", "onset_s": 90},
            },
            "before its onset_s of 90",
        ),
    ],
)
def test_a_bad_label_is_refused_before_any_work(settings, tmp_path, recording, message):
    own = settings.model_copy(update={"data": (labelled(tmp_path, recording),)})
    with pytest.raises(InputError, match=message):
        finetune(own, tmp_path / "out", tmp_path / "work", False, print)
    assert not (tmp_path / "work").exists()


def test_a_run_that_was_begun_with_one_in_twenty_held_out_is_not_calibrated_on_others(
    settings, tmp_path
):
    released = WorkFolder(Path(__file__).parents[1] / "interface/samples/finetune", False)
    assert list(released.held_out_as_begun(70)) == [19, 39, 59]
    (new := WorkFolder(tmp_path, True)).claim(settings)
    assert new.held_out_as_begun(70) is None
