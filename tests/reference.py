"""The models written straight from the papers in CVXPY and solved by Clarabel. Shares no code with droreg."""

import itertools

import cvxpy as cp
import numpy as np


def dual(p):
    return np.inf if p == 1 else 1 if p == np.inf else p / (p - 1)


def norm(vector, p):
    q = dual(float(p))
    return cp.norm(vector, q) if q in (1, 2, np.inf) else cp.pnorm(vector, q, max_denom=4096)


def prepare(X, Y, weights, scale):
    X, Y = (np.asarray(a, dtype=float).reshape(len(a), -1) for a in (X, Y))
    w = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
    X, Y, w = X[w > 0], Y[w > 0], w[w > 0] / w.sum()

    def deviation(A):
        if scale == "none":
            return np.ones(A.shape[1])
        return np.where(np.ptp(A, axis=0) > 0, np.sqrt(w @ (A - w @ A) ** 2), 1.0)

    return X / deviation(X), Y / deviation(Y), w, deviation(X), deviation(Y)


def minimum(objective, constraints):
    problem = cp.Problem(cp.Minimize(objective), constraints)
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    assert problem.status.startswith(("optimal", "infeasible")), problem.status
    return problem.value


def linear(model, X, Y, radius, p=2, scale="standard", intercept=True, weights=None, cost=None, extra=None):
    """`extra(coef, intercept)`, in the data's units, returns more constraints."""
    X, Y, w, x_scale, y_scale = prepare(X, Y, weights, scale)
    (N, n_x), K = X.shape, Y.shape[1]
    B, a = cp.Variable((n_x, K)), cp.Variable((1, K))
    price = np.ones(n_x + K) if cost is None else 1 / np.asarray(cost, dtype=float)
    B_tilde = cp.hstack([-B.T, np.eye(K)]) @ np.diag(price)
    if model == "decomp":
        penalty = sum(norm(B_tilde[k], p) for k in range(K))
    elif model == "mlr":
        penalty = norm(cp.sum(cp.abs(B_tilde), axis=0), p)
    else:
        penalty = cp.max(
            cp.hstack([norm(np.array(s) @ B_tilde, p) for s in itertools.product([-1, 1], repeat=K)])
        )
    constraints = [] if intercept else [a == 0]
    if extra:
        constraints += extra(cp.multiply(B, np.outer(1 / x_scale, y_scale)), cp.multiply(a[0], y_scale))
    return minimum(cp.sum(w @ cp.abs(Y - X @ B - np.ones((N, 1)) @ a)) + radius * penalty, constraints)


def convex(model, X, y, radius, p=1, scale="standard", weights=None, cost=None, cap=None, extra=None):
    """All n² rows, and no merging. `extra(values, slopes)`, in the data's units, returns more constraints."""
    X, Y, w, x_scale, y_scale = prepare(X, y, weights, scale)
    n, d = X.shape
    g, xi, bound = cp.Variable(n), cp.Variable((n, d)), cp.Variable()
    sign = 1 if model == "convex" else -1
    price = np.ones(d) if cost is None else 1 / np.asarray(cost, dtype=float)
    constraints = [sign * (g - g[i] - (X - X[i]) @ xi[i]) >= 0 for i in range(n)]
    constraints += [norm(cp.multiply(price, xi[i]), p) <= bound for i in range(n)]
    if cap is not None:
        constraints.append(cp.abs(xi) <= cap)
    if extra:
        constraints += extra(g * y_scale[0], xi @ np.diag(y_scale / x_scale))
    return minimum(w @ cp.abs(Y[:, 0] - g) + radius * bound, constraints)
