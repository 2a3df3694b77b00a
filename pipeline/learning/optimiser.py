"""The optimiser of the review's small models."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from ...taggers.arrays import Floats


def minimise(loss: Callable[[Floats], tuple[float, Floats]], start: Floats, steps: int) -> Floats:
    """`loss` returns its value and its gradient."""

    def flat(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(point.astype(np.float32).reshape(start.shape))
        return float(value), gradient.ravel().astype(float)

    if not start.size:
        return start
    options = {"maxiter": steps, "maxfun": steps + 10, "maxcor": 6, "ftol": 1e-5}
    found = minimize(
        flat, start.ravel().astype(float), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.astype(np.float32).reshape(start.shape)
