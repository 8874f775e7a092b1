"""What each default is worth on Swift's bursts, by cross-validation that never opens `eval`.

python bench/networks/swift.py
"""

import time

import numpy as np
from datasets import swift_tables
from sklearn.ensemble import RandomForestClassifier

import limbwood as lw

FOLDS = 4
VARIANTS = {
    "defaults": {},
    "one member": {"members": 1},
    "one member, standard whitening": {"members": 1, "input_whitening": "standard"},
    "one member, one α for all inputs": {"members": 1, "relevance": False},
    "one member, tanh": {"members": 1, "units": "tanh"},
}


def cross_validate(table, probabilities):
    """Each row's probability, from a model that did not train on it."""
    p, fold = np.empty(len(table)), np.arange(len(table)) % FOLDS
    for k in range(FOLDS):
        rest = table[fold != k]
        p[fold == k] = probabilities(rest[:, :-1], rest[:, -1], table[fold == k, :-1])[:, 1]
    return p


def network(options):
    return lambda x, y, new: lw.train_network(x, y, options, classify=True, threads=1).outputs(new)


def forest(x, y, new):
    return RandomForestClassifier(random_state=0).fit(x, y).predict_proba(new)


def main():
    table = np.vstack(swift_tables())
    models = {name: network(lw.NetworkOptions(**keys)) for name, keys in VARIANTS.items()}
    for name, model in (models | {"scikit-learn's random forest": forest}).items():
        p = cross_validate(table, model)
        selection = lw.Selection(p, table[:, -1])
        gap = np.abs(np.subtract(selection.expected(0.5), selection.actual(0.5)))[:2].max()
        correct = np.mean((p >= 0.5) == table[:, -1])
        print(f"{name:34}{correct:.2%} correct; expected rates within {gap:.3f}", flush=True)

    trained = lw.train_network(table[:, :-1], table[:, -1], classify=True, threads=1)
    batch, times = np.tile(table[:, :-1], (10, 1)), []
    for _ in range(9):
        start = time.process_time()
        trained.outputs(batch, threads=1)
        times.append(time.process_time() - start)
    print(f"One prediction by the default ensemble: {1e6 * np.median(times) / len(batch):.2f} µs")


if __name__ == "__main__":
    main()
