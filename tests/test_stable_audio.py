"""Against the real stable-audio-tools, on a tiny backbone with random weights."""

import json
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from players import adatt, write_samples
from safetensors.torch import save_file
from tones import line, play

from score_audio import ArrayAudio, ScoreAudioError, weights
from score_audio.revoice import stable_network
from score_audio.revoice.adatt import Scales
from score_audio.revoice.stable_audio import VARIABLE, StableAudioRevoicer
from score_audio.score.target import Target

needs_library = pytest.mark.skipif(not find_spec("stable_audio_tools"), reason="stable-audio-tools is not installed")
pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore::DeprecationWarning", "ignore:CUDA is not available"
)
CODER = {"channels": 2, "c_mults": [1, 2, 2], "strides": [8, 8, 8], "use_snake": True}


def settings(t5):
    """Stable Audio Open's, in miniature."""
    autoencoder = {
        "encoder": {"type": "oobleck", "config": {"in_channels": 2, "latent_dim": 16, **CODER}},
        "decoder": {"type": "oobleck", "config": {"out_channels": 2, "latent_dim": 8, **CODER}},
        "bottleneck": {"type": "vae"}, "latent_dim": 8, "downsampling_ratio": 512, "io_channels": 2,
    }  # fmt: skip
    seconds = ["seconds_start", "seconds_total"]
    conditioners = [{"id": name, "type": "number", "config": {"min_val": 0, "max_val": 512}} for name in seconds]
    text = {"t5_model_name": "t5-small", "model_path": str(t5), "max_length": 32}
    transformer = {
        "io_channels": 8, "embed_dim": 64, "depth": 3, "num_heads": 2, "cond_token_dim": 32, "global_cond_dim": 64,
        "project_cond_tokens": False, "transformer_type": "continuous_transformer",
    }  # fmt: skip
    model = {
        "pretransform": {"type": "autoencoder", "iterate_batch": True, "config": autoencoder},
        "conditioning": {"cond_dim": 32, "configs": [{"id": "prompt", "type": "t5", "config": text}, *conditioners]},
        "diffusion": {
            "type": "dit", "cross_attention_cond_ids": ["prompt", *seconds], "global_cond_ids": seconds,
            "config": transformer,
        },
        "io_channels": 8,
    }  # fmt: skip
    return {"model_type": "diffusion_cond", "sample_rate": 4000, "audio_channels": 2, "model": model}


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    from stable_audio_tools import create_model_from_config
    from transformers import ByT5Tokenizer, T5Config, T5EncoderModel

    folder = tmp_path_factory.mktemp("backbone")
    torch.manual_seed(0)
    ByT5Tokenizer().save_pretrained(folder / "t5")
    T5EncoderModel(T5Config(vocab_size=384, d_ff=16, num_layers=1, num_heads=1)).save_pretrained(folder / "t5")
    (folder / "model_config.json").write_text(json.dumps(settings(folder / "t5")))
    model = create_model_from_config(settings(folder / "t5"))
    for parameter in model.model.parameters():  # much of a new transformer is zero
        parameter.data += 0.05 * torch.randn_like(parameter)
    save_file({name: tensor.contiguous() for name, tensor in model.state_dict().items()}, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def trained(backbone, tmp_path_factory):
    folder = write_samples(tmp_path_factory.mktemp("trained"))
    adatt("stable-audio", folder, backbone, "-o", folder / "first", "--batch", 2, "--learning-rate", 0.5)
    tensors, _, about = weights.read_weights(folder / "first", "stable-audio")
    about["config"]["steps"] = 2
    weights.write_weights(folder / "first", "stable-audio", tensors, {}, about)
    return folder


@needs_library
def test_an_untrained_controlnet_leaves_the_backbones_output_as_it_was(backbone):
    from stable_audio_tools import create_model_from_config

    plain, ours = (
        create_model_from_config(settings(backbone / "t5")),
        stable_network.StableAudio(stable_network.Config(str(backbone), 2)),
    )
    plain.load_state_dict(stable_network.load_file(backbone / "model.safetensors"))
    noisy, time = torch.randn(1, 8, 10), torch.tensor([0.4])
    cond = plain.conditioner([{"prompt": "horn", "seconds_start": 0, "seconds_total": 1.28}], "cpu")
    velocity = ours._velocity(torch.randint(30, (1, 10, 2)), ["horn"], Scales())
    torch.testing.assert_close(velocity(noisy, time, cfg_scale=3), plain(noisy, time, cond, cfg_scale=3))


@needs_library
def test_training_stores_only_adatt_and_makes_the_controls_count(trained):
    assert all(name.startswith("adatt.") for name in weights.read_weights(trained / "first", "stable-audio")[0])
    network = StableAudioRevoicer(trained / "first").network
    low, high = (network.sample(torch.full((1, 9, 2), n), "a horn", torch.Generator().manual_seed(0)) for n in (3, 30))
    assert not torch.equal(low, high)


@needs_library
def test_it_plays_in_the_stems_format_at_its_level_and_only_where_there_are_notes(trained, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(trained / "first"))
    notes, revoicer = line("viola", [60, 62, *[None] * 5, 64]), StableAudioRevoicer()
    stem = np.tile(play(notes, 8000, 5.5), (2, 1))
    first, again = (np.hstack([*revoicer(notes, ArrayAudio(stem, 8000), Target("horn", dry=True))]) for _ in range(2))
    assert first.shape == stem.shape
    assert first.std() == pytest.approx(stem.std(), rel=0.25)
    assert np.abs(first[:, 24000:32000]).max() < 1e-5
    assert np.array_equal(first, again)


@needs_library
def test_the_second_stage_trains_its_predictors_and_nothing_else(trained, monkeypatch):
    monkeypatch.setattr("score_audio.train.pairs.LEAST_CHROMA", 0)  # random weights play no tune
    monkeypatch.setattr("score_audio.train.backbones.StableAudio.frames", 128)
    adatt("pairs", trained, trained / "first", "-o", trained / "pairs", "--each", 1)
    table = trained / "pairs" / "pairs.csv"
    table.write_text(table.read_text().replace(",no,", ",yes,"))
    options = ["--batch", 2, "--learning-rate", 1]
    adatt("predictors", trained / "pairs", trained / "first", "-o", trained / "second", *options)
    before, after = (weights.read_weights(trained / name, "stable-audio")[0] for name in ("first", "second"))
    assert {"predictor" in name for name in before if not torch.equal(before[name], after[name])} == {True}


def test_missing_weights_and_a_missing_backbone_are_named(tmp_path, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    with pytest.raises(ScoreAudioError, match=VARIABLE):
        _ = StableAudioRevoicer().version
    with pytest.raises(ScoreAudioError, match="download Stable Audio Open"):
        stable_network.StableAudio(stable_network.Config(str(tmp_path)))
