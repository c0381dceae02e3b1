"""Who may import what."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

import score_audio

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "score_audio"


def imports(path):
    """Everything of ours that a file imports, anywhere in it, as dotted names without the leading package."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names |= {f"{module}.{alias.name}" for alias in node.names}
    return {name.removeprefix("score_audio.") for name in names if name.startswith("score_audio.")}


def modules_used(files):
    found = {name.split(".")[0] for path in files for name in imports(path)}
    assert found
    return found


@pytest.mark.parametrize("stage", ["align", "separate", "revoice"])
def test_a_stage_imports_only_the_shared_layers(stage):
    allowed = {stage, "stages", "errors", "score", "audio", "harmonic", "weights"}
    assert modules_used((PACKAGE / stage).rglob("*.py")) <= allowed


def test_nothing_at_run_time_imports_training():
    assert "train" not in modules_used(p for p in PACKAGE.rglob("*.py") if not p.is_relative_to(PACKAGE / "train"))


def test_the_core_imports_no_integration():
    imported = re.compile(r"(?:from|import) score_audio_\w")
    assert [path.name for path in PACKAGE.rglob("*.py") if imported.search(path.read_text("utf-8"))] == []


def test_integrations_use_only_the_public_api():
    assert modules_used((ROOT / "integrations").rglob("*.py")) <= set(score_audio.__all__)


def test_every_public_name_is_importable_and_documented():
    docs = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in score_audio.__all__ if not hasattr(score_audio, name) or f"`{name}`" not in docs] == []
