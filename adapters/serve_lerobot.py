"""Serves a LeRobot checkpoint as a policy for `labrobfail --policy URL`.

Run it with LeRobot's Python: python adapters/serve_lerobot.py CHECKPOINT
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from policy_server import IMAGES, DataSet, arguments, serve


class Checkpoint:
    """A policy with no memory gives whole chunks, and so serves many episodes side by side."""

    def __init__(self, folder: Path, data: DataSet, steps: int | None, device: str) -> None:
        config = PreTrainedConfig.from_pretrained(folder)
        config.device, self._device, self._data = device, torch.device(device), data
        self._policy = get_policy_class(config.type).from_pretrained(folder, config=config).eval()
        self._before, self._after = make_pre_post_processors(
            config, folder, preprocessor_overrides={"device_processor": {"device": device}}
        )
        ensembles = getattr(config, "temporal_ensemble_coeff", None) is not None
        self._remembers = ensembles or config.n_obs_steps > 1 or not hasattr(config, "chunk_size")
        self._steps, self._episode = steps or getattr(config, "n_action_steps", 1), ""
        weights = hashlib.sha256((folder / "model.safetensors").read_bytes()).hexdigest()[:12]
        views = [view for view in data.info["views"] if IMAGES + view in config.input_features]
        version = f"{config.type} {weights}, {self._steps} steps"
        self.info = data.info | {"views": views, "version": version}

    def reset(self, episode: str) -> None:
        self._episode = episode
        self._policy.reset()

    @torch.inference_mode()
    def act(self, observation: dict[str, Any]) -> Any:
        frame = {IMAGES + v: self._data.picture(observation, v) for v in self.info["views"]}
        shown = {**frame, "observation.state": self._data.state(observation)}
        batch = self._before(
            prepare_observation_for_inference(shown, self._device, observation["instruction"])
        )
        if not self._remembers:
            return self._after(self._policy.predict_action_chunk(batch))[0, : self._steps].float()
        if observation["episode"] != self._episode:
            raise RuntimeError("this policy remembers its episode, so give --workers 1")
        if observation["interrupted"]:
            self._policy.reset()
        return self._after(self._policy.select_action(batch)).float()


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("checkpoint", type=Path, help="an output_dir, or a pretrained_model")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    given = parser.parse_args()
    places = ("", "pretrained_model", "checkpoints/last/pretrained_model")
    found = (given.checkpoint / place for place in places)
    folder = next((each for each in found if (each / "model.safetensors").is_file()), None)
    if folder is None:
        parser.error(f"{given.checkpoint} holds no checkpoint with a model.safetensors")
    root, training = given.dataset, folder / "train_config.json"
    root = root or (training.is_file() and json.loads(training.read_text())["dataset"]["root"])
    if not root:
        parser.error("the checkpoint does not say where its data set is; give --dataset")
    policy = Checkpoint(folder, DataSet(Path(root)), given.steps, given.device)
    serve(policy, given.host, given.port)


if __name__ == "__main__":
    main()
