"""The settings of every embedding. Each method's own class changes the defaults."""

from dataclasses import dataclass
from typing import Annotated, Literal

from kenner.support.settings import Amount, Between, Count, Rate, Share, Width


@dataclass(frozen=True)
class Training:
    dimensions: Width = 128
    epochs: Count = 10  # at most; the default depends on the graph's size
    batch: Count = 1024  # facts a step
    rate: Rate = 0.1  # of Adagrad, for vectors
    matrix_rate: Rate = 0.02  # for all other parameters
    patience: Count = 3  # checks without a better validation MRR before training stops
    loss: Literal["softmax", "margin", "adversarial", "logistic", "one-to-all"] = "softmax"
    negatives: Annotated[int, Between(1, 100_000)] = 512
    # Half by frequency and half uniformly; uniformly; or at times from the relation's own answers.
    sampling: Literal["mixed", "uniform", "domain"] = "mixed"
    samples: Count = 1  # of negatives, among which a batch's runs are divided
    subsampling: bool = False  # whether an epoch skips some facts of queries with many answers
    filtered: bool = False  # whether a query's other stored answers are spared as negatives
    bernoulli: bool = False  # ask each fact from one end an epoch, rather than from both
    sharpness: Rate = 1.0  # multiplies scores inside a softmax
    margin: Amount = 0.0
    smoothing: Share = 0.0  # of the labels of the logistic losses
    # Whether an entity may answer itself even by a relation that links none to itself.
    self_answers: bool = False
    self_negative: bool = True  # whether it is then a negative in every step
    penalty: Amount = 0.0  # the weight of the method's regulariser
