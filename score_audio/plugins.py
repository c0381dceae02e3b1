"""Find plugins, list what they offer, and name the one that fails."""

import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from score_audio import builtin, hookspecs
from score_audio.errors import ScoreAudioError
from score_audio.hashing import sha256

BUILT_IN = "built-in"
KINDS = ("score reader", "aligner", "separator", "re-voicer", "exporter", "installer", "command")

type Hooks = Iterable[str | Path | object]  # Python files, or modules or objects, with `hookimpl` functions


@contextmanager
def _blame(plugin: str, doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        said = " ".join(str(error).split())
        if not isinstance(error, ScoreAudioError):
            raise ScoreAudioError(f"plugin '{plugin}' failed in {doing}: {type(error).__name__}: {said}") from error
        if plugin == BUILT_IN:
            raise
        raise ScoreAudioError(f"plugin '{plugin}': {said}") from error  # a refusal, which is no fault of its own


@dataclass(frozen=True)
class Offer:
    kind: str
    name: str
    plugin: str
    summary: str
    target: object
    revision: str = ""  # a hooks file's hash

    def blame(self) -> AbstractContextManager[None]:
        """A context in which any error becomes one line that names the plugin."""
        return _blame(self.plugin, f"{self.kind} '{self.name}'")

    @cached_property
    def loaded(self) -> Any:
        with self.blame():
            thing = pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
            return thing() if isinstance(thing, type) else thing


class Plugins:
    """The built-in plugin, then installed ones, then `hooks`. A name offered again goes to the later plugin."""

    def __init__(self, hooks: Hooks = ()) -> None:
        self._manager = pluggy.PluginManager("score_audio")
        self._hooks = list(dict.fromkeys([hooks] if isinstance(hooks, str | Path) else hooks))
        self._revisions: dict[str, str] = {}
        self._manager.add_hookspecs(hookspecs)
        self._manager.register(builtin, BUILT_IN)
        for entry in sorted(entry_points(group="score_audio"), key=lambda entry: entry.name):
            with _blame(entry.name, "loading"):
                self._add(entry.load(), entry.name)
        for plugin in self._hooks:
            if isinstance(plugin, str | Path):
                self._add_file(Path(plugin))
            else:
                name = getattr(plugin, "__name__", type(plugin).__name__)
                with _blame(name, "loading"):
                    self._add(plugin, name)
        self.offers: dict[str, dict[str, Offer]] = {kind: {} for kind in KINDS}
        for kind in KINDS:
            hook = f"register_{kind.replace(' ', '_').replace('-', '')}s"
            for implementation in getattr(self._manager.hook, hook).get_hookimpls():
                self._call(implementation, hook, register=partial(self._offer, kind, implementation.plugin_name))

    @classmethod
    def of(cls, hooks: Hooks) -> Plugins:
        """Plugins that are given as `hooks` serve again, with the models that they have loaded."""
        return hooks if isinstance(hooks, Plugins) else cls(hooks)

    def __iter__(self) -> Iterator[object]:
        return iter(self._hooks)

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self._manager.list_name_plugin()]

    def find(self, kind: str, name: str) -> Offer:
        offers = self.offers[kind]
        if name.lower() not in offers:
            raise ScoreAudioError(f"no {kind} {name!r}; choose from {', '.join(offers) or 'those of a plugin'}")
        return offers[name.lower()]

    def implements(self, hook: str) -> bool:
        return bool(getattr(self._manager.hook, hook).get_hookimpls())

    def notify(self, hook: str, **arguments: object) -> None:
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            self._call(implementation, hook, **arguments)

    @staticmethod
    def _call(implementation: pluggy.HookImpl, hook: str, **arguments: object) -> None:
        """One plugin at a time, because pluggy's own call does not tell which of them raised."""
        with _blame(implementation.plugin_name, hook):
            implementation.function(*(arguments[name] for name in implementation.argnames))

    def _add(self, plugin: object, name: str) -> None:
        self._manager.register(plugin, name)
        self._manager.check_pending()  # a misspelt hook would otherwise never be called

    def _add_file(self, path: Path) -> None:
        if not path.is_file():
            raise ScoreAudioError(f"no hooks file {path}; check the path")
        module = ModuleType(f"score_audio_hooks_{path.stem}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module  # dataclasses look their module up there
        with _blame(str(path), "loading"):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))  # an import would leave a __pycache__
            self._add(module, str(path))
            self._revisions[str(path)] = sha256(path)
        if not self._manager.get_hookcallers(module):
            raise ScoreAudioError(f"{path} has no hooks; mark its functions with @score_audio.hookimpl")

    def _offer(self, kind: str, plugin: str, name: str, target: object, summary: str = "") -> None:
        pattern = r"\.[a-z0-9]+" if kind == "score reader" else r"[a-z0-9][a-z0-9_-]*"
        if not re.fullmatch(pattern, name):
            raise ScoreAudioError(f"{name!r} cannot name this {kind}; it must match {pattern}")
        self.offers[kind][name] = Offer(kind, name, plugin, summary, target, self._revisions.get(plugin, ""))
