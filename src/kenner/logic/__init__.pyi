from .checking import satisfies as satisfies
from .conformance import check as check
from .exact import Solution as Solution
from .parsing import parse as parse
from .solving import solve as solve
from .trace import Trace as Trace
from .transformer.data import generate as generate
from .transformer.training import train as train
