"""limbwood and its peers behind one interface, with the settings that each may be tuned over.

A solver takes (data, settings, effort, seed) and returns the CPU seconds of its training and its
held-out error. Effort is epochs, or iterations for L-BFGS. The peers are handed standardised
float32 tables before their clock starts; limbwood's time includes its whitening.
"""

import time
import warnings
from itertools import pairwise, product

from datasets import Dataset

import limbwood as lw

LAYERS = [(32,), (64,), (32, 32), (64, 64), (128, 128)]


def grid(**choices):
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def limbwood(data: Dataset, settings, effort, seed):
    """One network, on every training row, stopped at the end of its quick start."""
    options = lw.NetworkOptions(
        members=1, validation_fraction=0, epochs=effort, steps=0, error_bars="none", **settings
    )
    start = time.process_time()
    network = lw.train_network(
        data.x, data.y, options, classify=data.classify, seed=seed, threads=1
    )
    return time.process_time() - start, data.error(network.predict(data.held_x, threads=1))


def _standardised(data: Dataset, dtype, scale_targets=True):
    """Inputs, targets, held-out inputs, and the function that restores the targets' units."""
    centre, spread = data.x.mean(axis=0), data.x.std(axis=0)
    x, held = (
        ((v - centre) / (spread + (spread == 0))).astype(dtype) for v in (data.x, data.held_x)
    )
    if data.classify:
        return x, data.y, held, lambda labels: labels
    mean, scale = data.y.mean(axis=0), data.y.std(axis=0) if scale_targets else 1
    return x, ((data.y - mean) / scale).astype(dtype), held, lambda y: y * scale + mean


def scikit_learn(data: Dataset, settings, effort, seed):
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    settings = dict(settings)
    dtype, scale_targets = settings.pop("dtype", "float32"), settings.pop("scale_targets", True)
    x, y, held, restore = _standardised(data, dtype, scale_targets)
    model = (MLPClassifier if data.classify else MLPRegressor)(
        max_iter=effort, max_fun=10**9, tol=0, n_iter_no_change=10**9, random_state=seed, **settings
    )
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        model.fit(x, y)
    return time.process_time() - start, data.error(restore(model.predict(held)))


def pytorch(data: Dataset, settings, effort, seed):
    """Fused Adam on a one-cycle schedule with no data loader, or full-batch L-BFGS."""
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    x, y, held, restore = _standardised(data, "float32")
    x, y = torch.from_numpy(x), torch.from_numpy(y if data.classify else y.reshape(len(y), -1))
    widths = [x.shape[1], *settings["layers"], int(y.max()) + 1 if data.classify else y.shape[1]]
    loss = torch.nn.functional.cross_entropy if data.classify else torch.nn.functional.mse_loss

    start = time.process_time()
    stages = []
    for before, after in pairwise(widths):
        stages += [torch.nn.Linear(before, after), getattr(torch.nn, settings["unit"])()]
    model = torch.nn.Sequential(*stages[:-1])

    def descend(inputs, targets):
        optimiser.zero_grad()
        value = loss(model(inputs), targets)
        value.backward()
        return value

    if "rate" in settings:
        steps = effort * -(-len(x) // settings["batch"])
        optimiser = torch.optim.Adam(model.parameters(), betas=(0.9, 0.95), fused=True)
        step = 0
        for _ in range(effort):
            order = torch.randperm(len(x))
            for batch in zip(*(v[order].split(settings["batch"]) for v in (x, y)), strict=True):
                progress = (step + 0.5) / steps
                shape = min(progress / 0.05, (1 - progress) / 0.95)
                optimiser.param_groups[0]["lr"] = settings["rate"] * shape
                descend(*batch)
                optimiser.step()
                step += 1
    else:
        optimiser = torch.optim.LBFGS(
            model.parameters(),
            max_iter=effort,
            max_eval=2 * effort + 5,
            tolerance_grad=0,
            tolerance_change=0,
            history_size=settings["history"],
            line_search_fn="strong_wolfe",
        )
        optimiser.step(lambda: descend(x, y))
    seconds = time.process_time() - start

    with torch.no_grad():
        outputs = model(torch.from_numpy(held)).numpy()
    torch.set_flush_denormal(False)
    return seconds, data.error(outputs.argmax(axis=1) if data.classify else restore(outputs))


SOLVERS = {"limbwood": limbwood, "scikit-learn": scikit_learn, "PyTorch": pytorch}


def candidates(solver: str, data: Dataset) -> list[dict]:
    if solver == "limbwood":
        return grid(layers=LAYERS, units=["silu", "tanh"], rate=[0.03, 0.06], batch=[48, 96])
    if solver == "PyTorch":
        adam = grid(layers=LAYERS, unit=["SiLU", "ReLU"], rate=[0.02, 0.06], batch=[128, 512])
        return adam + grid(layers=LAYERS[:4], unit=["SiLU"], history=[20])
    shared = {"hidden_layer_sizes": LAYERS, "activation": ["tanh", "relu"], "alpha": [1e-6]}
    adam = grid(**shared, learning_rate_init=[0.003, 0.01, 0.03], batch_size=[200])
    variants = {"alpha": [1e-4, 0.1]} if data.classify else {"scale_targets": [True, False]}
    return adam + grid(**shared | variants | {"hidden_layer_sizes": LAYERS[:4]}, solver=["lbfgs"])
