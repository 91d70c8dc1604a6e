"""The table of methods."""

from importlib import import_module

from kenner.core.contract import Method
from kenner.graph.graph import Graph
from kenner.support.errors import InputError
from kenner.support.extras import require

# Import paths, so that no method is loaded until it is asked for.
_NEURAL = {
    "transe": "kenner.methods.transe:TransE",
    "stranse": "kenner.methods.stranse:STransE",
    "itransf": "kenner.methods.itransf:ITransF",
    "distmult": "kenner.methods.distmult:DistMult",
    "complex": "kenner.methods.complex:ComplEx",
    "rotate": "kenner.methods.rotate:RotatE",
    "tucker": "kenner.methods.tucker:TuckER",
    "mure": "kenner.methods.mure:MuRE",
    "deeppath": "kenner.methods.deeppath.method:DeepPath",
    "rnnlogic": "kenner.methods.rnnlogic.method:RNNLogic",
    "rnnlogic-plus": "kenner.methods.rnnlogic.plus:RNNLogicPlus",
    "xerte": "kenner.methods.xerte.method:XERTE",
}
TEXTUAL = {
    "owe": "kenner.methods.owe:OWE",
    "definition-tucker": "kenner.methods.definition_tucker:DefinitionTuckER",
}
METHODS = {
    "default": "kenner.methods.ensemble.method:EnsembleMethod",
    **_NEURAL,
    **TEXTUAL,
    "recurrency": "kenner.methods.recurrency:Recurrency",
    "history": "kenner.methods.ensemble.forecaster:EnsembleForecaster",  # the default, if dated
}
FORECASTERS = ("history", "recurrency", "xerte")


def method_class(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"unknown method {name!r}. Choose from: {', '.join(METHODS)}")
    if name in _NEURAL or name in TEXTUAL:
        require("neural", f"the method {name}")
    module, _, attribute = METHODS[name].partition(":")
    found: type[Method] = getattr(import_module(module), attribute)
    return found


def rehearse_default(graph: Graph) -> None:
    """Compile the kernels that the default method needs only late in a fit."""
    from kenner.methods.ensemble.rehearsal import rehearse

    rehearse(graph)
