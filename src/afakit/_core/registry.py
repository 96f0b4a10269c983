"""What policies and surrogates have in common: a name, settings, and a place in a registry."""

import importlib
import importlib.util
import pkgutil
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import ValidationError
from torch import nn

from afakit._core.problem import Problem
from afakit._core.settings import Settings, unknown_name
from afakit._core.tasks import TASKS


class Method(nn.Module):
    name: ClassVar[str]  # in settings, results and saved models, so it must never change
    label: ClassVar[str]  # in figures and reports
    settings_type: ClassVar[type[Settings]] = Settings
    tasks: ClassVar[tuple[str, ...]] = tuple(TASKS)

    def __init_subclass__(cls, **options: Any) -> None:
        """A subclass is another method, so it does not inherit its parent's name or label."""
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()
        if "label" not in vars(cls):
            cls.label = cls.name.replace("_", " ").capitalize()

    @classmethod
    def check_can_handle(cls, problem: Problem) -> None:
        """Raise ``ValueError``, before any training, if the problem is beyond this method."""
        if problem.task.name not in cls.tasks:
            raise ValueError(f"The method {cls.name} does not handle {problem.task.name}.")

    @classmethod
    def make_settings(cls, values: Mapping[str, Any]) -> Settings:
        """The method's settings from these values, or an error that names each mistake."""
        fields = cls.settings_type.model_fields
        for key in values:
            if not fields:
                raise ValueError(f"{cls.name} has no settings, so {key!r} cannot be set.")
            if key not in fields:
                raise unknown_name(f"setting of {cls.name}:", str(key), fields)
        try:
            return cls.settings_type(**values)
        except ValidationError as error:
            mistakes = [
                f"{'.'.join(map(str, mistake['loc']))}: {mistake['msg']}"
                for mistake in error.errors()
            ]
            raise ValueError(f"Bad settings for {cls.name}. {'; '.join(mistakes)}.") from None


MethodT = TypeVar("MethodT", bound=Method)


@cache
def _import_every_module(package: str) -> None:
    path = importlib.import_module(package).__path__
    for module in pkgutil.walk_packages(path, f"{package}."):
        importlib.import_module(module.name)


def _origin(method: type) -> str:
    return f"{method.__module__}.{method.__qualname__}"


class Registry(Generic[MethodT]):
    """The methods of one kind, by name.

    A built-in method lives in the module of its name, after one of the ``prefixes``. So there is no
    central list that every method would depend on, and looking one up imports no other.
    """

    def __init__(self, kind: str, base: type, prefixes: tuple[str, ...]) -> None:
        self._kind = kind
        self._base = base
        self._prefixes = prefixes
        self._package = prefixes[0].rpartition(".")[0]
        self._methods: dict[str, type[MethodT]] = {}

    def add(self, method: type[MethodT]) -> None:
        if not (isinstance(method, type) and issubclass(method, self._base)):
            raise TypeError(f"register takes a subclass of {self._base.__name__}, not {method!r}.")
        if not re.fullmatch(r"[A-Za-z0-9_]+", method.name) or method.name == "auto":
            raise ValueError(
                f"{method.name!r} cannot name a {self._kind}. Use letters, digits and "
                "underscores, and not 'auto'."
            )
        if not method.__module__.startswith(self._package):
            self.check_name_is_free(method)
        self._methods[method.name] = method

    def check_name_is_free(self, method: type[MethodT]) -> None:
        """A class that is defined again, as when a notebook's cell is rerun, keeps its name."""
        owner = self.get(method.name) or method
        if _origin(owner) != _origin(method):
            raise ValueError(
                f"The name {method.name!r} belongs to another {self._kind}, {_origin(owner)}. "
                f"Give {method.__name__} its own `name`."
            )

    def check_is_registered(self, method: type[MethodT]) -> None:
        self.check_name_is_free(method)
        if self.get(method.name) is None:
            raise ValueError(
                f"{method.__name__} must be registered before a model with it is saved: call "
                f"{self._package}.register({method.__name__}), or use that as a decorator."
            )

    def all(self) -> dict[str, type[MethodT]]:
        _import_every_module(self._package)
        return dict(self._methods)

    def get(self, name: str) -> type[MethodT] | None:
        if name not in self._methods and name.isidentifier():
            for module in (prefix + name for prefix in self._prefixes):
                if importlib.util.find_spec(module):
                    importlib.import_module(module)
                    break
        return self._methods.get(name) or self.all().get(name)

    def __getitem__(self, name: str) -> type[MethodT]:
        if method := self.get(name):
            return method
        raise unknown_name(self._kind, name, self.all())
