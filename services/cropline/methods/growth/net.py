"""Train the neural net: scikit-learn's MLPClassifier by L-BFGS, in half its time.

A job trains a hundred nets so small that the library's checks outweigh their arithmetic.
"""

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController

from cropline.methods.growth.classifier import Net

HIDDEN_UNITS = 10
ITERATIONS = 300


# NumPy and SciPy each have BLAS threads, which take turns here and spin while they wait.
@ThreadpoolController().wrap(limits=1)
def train_net(x: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> Net:
    """Minimise the summed log loss plus half the squared weights, from Glorot's random start."""
    random = np.random.RandomState(seed)
    sizes = [(x.shape[1], HIDDEN_UNITS), (HIDDEN_UNITS, classes)]
    # A layer's last row is its bias, which has no penalty.
    start = [random.uniform(-1, 1, (a + 1, b)) * np.sqrt(6 / (a + b)) for a, b in sizes]
    penalised = np.concatenate([np.arange((a + 1) * b) < a * b for a, b in sizes])
    # Samples run along the rows of these, which makes every sum over units a quick one.
    inputs, truth = np.vstack([x.T, np.ones(len(x))]), np.eye(classes)[:, labels].copy()
    hidden = np.ones((HIDDEN_UNITS + 1, len(x)))

    def layers(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = weights[: start[0].size], weights[start[0].size :]
        return first.reshape(-1, HIDDEN_UNITS), second.reshape(-1, classes)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        first, second = layers(weights)
        units = np.tanh(first.T @ inputs, out=hidden[:-1])
        logits = second.T @ hidden
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        total, decay = odds.sum(axis=0), weights * penalised
        loss = np.log(total).sum() - np.vdot(logits, truth) + decay @ decay / 2
        error = odds / total - truth
        blame = (second[:-1] @ error) * (1 - units * units)
        gradient = np.concatenate([inputs @ blame.T, hidden @ error.T], axis=None)
        return loss / len(x), (gradient + decay) / len(x)

    options = {"maxiter": ITERATIONS, "gtol": 1e-4}
    flat = np.concatenate(start, axis=None)
    best = minimize(loss_and_gradient, flat, method="L-BFGS-B", jac=True, options=options).x
    first, second = layers(best)
    return Net(first[:-1], first[-1], second[:-1], second[-1])
