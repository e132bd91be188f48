"""A two-layer network and its optimiser, small enough to read in a minute."""

import numpy as np

from diagnose.stats.arrays import Reals


class Network:
    """score = tanh(x W + b) v + c, over the chosen feature columns. A bounded one ends in a tanh too."""

    def __init__(self, columns: tuple[int, ...], width: int, bounded: bool, rng: np.random.Generator) -> None:
        self._columns = list(columns)
        self._bounded = bounded
        # One flat vector holds every parameter; the layers are views of it.
        self.parameters = np.zeros((len(columns) + 2) * width + 1)
        first, self._b, self._v, self._c = np.split(self.parameters, [-2 * width - 1, -width - 1, -1])
        self._w = first.reshape(len(columns), width)
        self._w[:] = rng.normal(scale=0.3 / np.sqrt(len(columns)), size=self._w.shape)
        self._v[:] = rng.normal(scale=0.3 / np.sqrt(width), size=width)

    def start_at(self, score: float) -> None:
        self._c[:] = score

    def scores(self, features: Reals) -> Reals:
        return self._forward(features[:, self._columns])[1]

    def gradient(self, features: Reals, slopes: Reals) -> Reals:
        """Return the gradient of a loss in the parameters, given its slope in each row's score."""
        inputs = features[:, self._columns]
        hidden, scores = self._forward(inputs)
        if self._bounded:
            slopes = slopes * (1 - scores**2)
        hidden_slopes = np.outer(slopes, self._v) * (1 - hidden**2)
        return np.concatenate(
            [(inputs.T @ hidden_slopes).ravel(), hidden_slopes.sum(axis=0), slopes @ hidden, [slopes.sum()]]
        )

    def _forward(self, inputs: Reals) -> tuple[Reals, Reals]:
        hidden = np.tanh(inputs @ self._w + self._b)
        scores = hidden @ self._v + self._c
        return hidden, np.tanh(scores) if self._bounded else scores


class Adam:
    """Kingma and Ba (2015), with their default decay rates."""

    def __init__(self, parameters: Reals) -> None:
        self._parameters = parameters
        self._mean = np.zeros_like(parameters)
        self._square = np.zeros_like(parameters)
        self._steps = 0

    def step(self, gradient: Reals, rate: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient**2 - self._square)
        mean = self._mean / (1 - 0.9**self._steps)
        square = self._square / (1 - 0.999**self._steps)
        self._parameters -= rate * mean / (np.sqrt(square) + 1e-8)
