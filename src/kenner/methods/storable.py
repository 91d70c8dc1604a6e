"""What all published methods share, dated or not: their settings, and how they are saved."""

from typing import Any, ClassVar, Self

from kenner.core.contract import FitRequest, State
from kenner.graph.graph import Graph
from kenner.io import schema
from kenner.support.settings import parse_settings


class Storable:
    Settings: ClassVar[type]
    stored: ClassVar[dict[str, Any]]  # the keys of a `Record` of its other attributes

    def __init__(self, graph: Graph, settings: Any) -> None:
        self.graph, self.settings = graph, settings

    @classmethod
    def defaults(cls, graph: Graph) -> dict[str, Any]:
        """The settings that depend on the graph's size."""
        return {}

    @classmethod
    def settings_for(cls, graph: Graph, request: FitRequest) -> Any:
        request.refuse("start")
        return parse_settings(cls.Settings, request.settings, **cls.defaults(graph))

    def sizes(self) -> dict[str, int]:
        """Of the dimensions that `stored` names, those that the graph and the settings fix."""
        n_entities, n_relations = len(self.graph.entities), len(self.graph.relations)
        return {"entities": n_entities, "relations": n_relations, "directed": 2 * n_relations}

    def state(self) -> State:
        return State(*_record(settings=schema.Settings(self.Settings), **self.stored).dump(self))

    @classmethod
    def restore(cls, graph: Graph, state: State) -> Self:
        method = cls(graph, **_record(settings=schema.Settings(cls.Settings)).load(state.settings))
        learned = _record(**cls.stored).load(state.settings, state.arrays, **method.sizes())
        for name, value in learned.items():
            setattr(method, name, value)
        return method


def _record(**keys: Any) -> schema.Record[dict[str, Any]]:
    return schema.Record(dict, keys)
