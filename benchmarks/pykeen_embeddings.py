"""Train one of PyKEEN's embeddings until its validation MRR stalls, and print one JSON line."""

import argparse
import json
import time
from pathlib import Path

import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.losses import NSSALoss
from pykeen.models import ComplEx, RotatE, TransE
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop
from pykeen.utils import set_random_seed
from pykeen_baseline import SEED, read_splits

EPOCHS_A_CHECK, MOST_CHECKS, LEAST_GAIN = 4, 15, 0.005


def training_loop(method, train):
    if method == "complex":
        model = ComplEx(
            triples_factory=train,
            embedding_dim=256,
            loss="crossentropy",
            # The default standard normal start saturates the softmax.
            entity_initializer="xavier_normal",
            relation_initializer="xavier_normal",
            regularizer=None,
            random_seed=SEED,
        )
        optimizer = torch.optim.Adam(model.get_grad_params(), lr=0.003)
        return LCWATrainingLoop(model=model, triples_factory=train, optimizer=optimizer)
    kind, more = (TransE, {"scoring_fct_norm": 1}) if method == "transe" else (RotatE, {})
    loss = NSSALoss(margin=9.0 if method == "transe" else 6.0, adversarial_temperature=1.0)
    model = kind(triples_factory=train, embedding_dim=128, loss=loss, random_seed=SEED, **more)
    return SLCWATrainingLoop(
        model=model,
        triples_factory=train,
        optimizer=torch.optim.Adam(model.get_grad_params(), lr=0.005),
        negative_sampler_kwargs={"num_negs_per_pos": 16},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("method", choices=("transe", "complex", "rotate"))
    given = parser.parse_args()
    train, valid, test = read_splits(given.folder)
    set_random_seed(SEED)
    loop = training_loop(given.method, train)
    loop.automatic_memory_optimization = False  # its trial batches would count as training time

    def mrr(facts, *known):
        metrics = RankBasedEvaluator().evaluate(
            loop.model,
            facts,
            additional_filter_triples=[part.mapped_triples for part in known],
            batch_size=32,
            use_tqdm=False,
        )
        return metrics.get_metric("both.realistic.inverse_harmonic_mean_rank")

    # Only the training up to the best check is counted: not the checks, nor the wait for a stall.
    seconds, best = 0.0, {"validation": 0.0}
    for check in range(1, MOST_CHECKS + 1):
        began = time.perf_counter()
        epochs = check * EPOCHS_A_CHECK
        options = {"batch_size": 512, "use_tqdm": False, "pin_memory": False}
        loop.train(train, num_epochs=epochs, continue_training=check > 1, **options)
        seconds += time.perf_counter() - began
        validation = mrr(valid.mapped_triples, train, valid)
        if validation < best["validation"] + LEAST_GAIN:
            break
        weights = {name: part.clone() for name, part in loop.model.state_dict().items()}
        best = {"validation": validation, "seconds": seconds, "epochs": epochs}
    loop.model.load_state_dict(weights)
    print(json.dumps({**best, "mrr": mrr(test.mapped_triples, train, valid)}))


if __name__ == "__main__":
    main()
