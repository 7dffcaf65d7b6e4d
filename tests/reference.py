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
    try:
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    except cp.SolverError:  # It sometimes stalls just short of those.
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-8, tol_gap_rel=1e-8, tol_feas=1e-8)
    assert problem.status.startswith(("optimal", "infeasible")), problem.status
    return problem.value


def slopes_of(quantile=None, expectile=None, loss="absolute"):
    """Return the least and greatest slope of a residual's loss, and whether the loss is then squared."""
    if loss == "squared" or expectile:
        tau = expectile or 0.5
        return -np.sqrt(2 * (1 - tau)), np.sqrt(2 * tau), True
    tau = quantile or 0.5
    return 2 * (tau - 1), 2 * tau, False


def mean_loss(residuals, w, **loss):
    """`residuals` is an expression with a column for each response."""
    low, high, is_squared = slopes_of(**loss)
    if is_squared:
        roots = np.sqrt(w)[:, None]
        parts = [high * cp.multiply(roots, cp.pos(residuals)), -low * cp.multiply(roots, cp.neg(residuals))]
        return cp.norm(cp.vstack(parts), "fro")
    return cp.sum(w @ ((high - low) / 2 * cp.abs(residuals) + (high + low) / 2 * residuals))


def linear_penalty(model, B_tilde, p, **loss):
    low, high, _ = slopes_of(**loss)
    K = B_tilde.shape[0]
    if model == "decomp":
        return max(-low, high) * sum(norm(B_tilde[k], p) for k in range(K))
    if model == "mlr":
        return max(-low, high) * norm(cp.sum(cp.abs(B_tilde), axis=0), p)
    corners = itertools.product([low, high], repeat=K)
    return cp.max(cp.hstack([norm(np.array(s) @ B_tilde, p) for s in corners]))


def linear_problem(
    model, X, Y, radius, p=2, scale="standard", intercept=True, weights=None, cost=None, extra=None, **loss
):
    """`extra(coef, intercept)`, in the data's units, returns more constraints."""
    X, Y, w, x_scale, y_scale = prepare(X, Y, weights, scale)
    (N, n_x), K = X.shape, Y.shape[1]
    B, a = cp.Variable((n_x, K)), cp.Variable((1, K))
    price = np.ones(n_x + K) if cost is None else 1 / np.asarray(cost, dtype=float)
    penalty = linear_penalty(model, cp.hstack([-B.T, np.eye(K)]) @ np.diag(price), p, **loss)
    constraints = [] if intercept else [a == 0]
    if extra:
        constraints += extra(cp.multiply(B, np.outer(1 / x_scale, y_scale)), cp.multiply(a[0], y_scale))
    fits = X @ B + np.ones((N, 1)) @ a
    return mean_loss(Y - fits, w, **loss) + radius * penalty, constraints, fits


def returns_to_scale(returns, curvature, intercepts):
    if returns == "constant":
        return intercepts == 0
    return {"nonincreasing": -1, "nondecreasing": 1}[returns] * curvature * intercepts >= 0


def distance(X, Y, radius, direction, p=1, weights=None, **loss):
    """As Kuosmanen and Johnson write it: each row's distance is α + β'x − γ'y, with β, γ ≥ 0."""
    W, _, w, scale, _ = prepare(np.hstack([X, -Y]), Y, weights, "standard")
    alpha, prices = cp.Variable(len(W)), cp.Variable(W.shape, nonneg=True)
    D = alpha + cp.sum(cp.multiply(W, prices), axis=1)
    constraints = [alpha[i] + W @ prices[i] >= D for i in range(len(W))]
    constraints.append(prices @ (direction / scale) == 1)
    low, high, _ = slopes_of(**loss)
    penalty = max(-low, high) * cp.max(cp.hstack([norm(row, p) for row in prices]))
    return minimum(mean_loss(-D[:, None], w, **loss) + radius * penalty, constraints)


def multiplicative_step(model, X, Z, y, heights, radius, p=1, weights=None, returns=None, **loss):
    """Return the optimum of an increasing fit, with ln φ replaced by its tangent at `heights`.

    At a local optimum with those heights, this is the fit's own objective.
    """
    W, _, w, _, _ = prepare(np.hstack([X, Z]), y, weights, "standard")
    X, Z = np.hsplit(W, [X.shape[1]])
    sign, mean = 1 if model == "convex" else -1, w @ y
    ratios, xi, delta = cp.Variable(len(y)), cp.Variable(X.shape, nonneg=True), cp.Variable(Z.shape[1])
    g = cp.multiply(heights / mean, ratios)
    constraints = [sign * (g - g[i] - (X - X[i]) @ xi[i]) >= 0 for i in range(len(y))]
    constraints.append(cp.abs(ratios - 1) <= 0.01)
    if returns:
        constraints.append(returns_to_scale(returns, sign, g - cp.sum(cp.multiply(X, xi), axis=1)))
    errors = np.log(y / heights) + 1 - ratios - (Z - w @ Z) @ delta
    low, high, _ = slopes_of(**loss)
    penalty = max(-low, high) * cp.max(cp.hstack([norm(cp.hstack([row, delta]), p) for row in xi]))
    return minimum(mean_loss(errors[:, None], w, **loss) + radius * penalty, constraints)


def convex_problem(
    model,
    X,
    y,
    radius,
    p=1,
    scale="standard",
    weights=None,
    cost=None,
    cap=None,
    extra=None,
    n_linear=0,
    returns=None,
    **loss,
):
    """All n² rows, and no merging. The last `n_linear` columns of X enter linearly.

    `extra(fits, slopes)`, in the data's units, returns more constraints.
    """
    X, Y, w, x_scale, y_scale = prepare(X, y, weights, scale)
    n, d = X.shape
    X, Z = np.hsplit(X, [d - n_linear])
    g, xi, bound = cp.Variable(n), cp.Variable(X.shape), cp.Variable()
    sign = 1 if model == "convex" else -1
    constraints = [sign * (g - g[i] - (X - X[i]) @ xi[i]) >= 0 for i in range(n)]
    if returns:
        constraints.append(returns_to_scale(returns, sign, g - cp.sum(cp.multiply(X, xi), axis=1)))
        Z = Z - w @ Z
    if n_linear:
        beta = cp.Variable((1, n_linear))
        g, xi = g + Z @ beta[0], cp.hstack([xi, np.ones((n, 1)) @ beta])
    price = np.ones(d) if cost is None else 1 / np.asarray(cost, dtype=float)
    constraints += [norm(cp.multiply(price, xi[i]), p) <= bound for i in range(n)]
    if cap is not None:
        constraints.append(cp.abs(xi) <= cap)
    if extra:
        constraints += extra(g * y_scale[0], xi @ np.diag(y_scale / x_scale))
    low, high, _ = slopes_of(**loss)
    return mean_loss(Y - g[:, None], w, **loss) + radius * max(-low, high) * bound, constraints, g


def knots(x, w, segments):
    if len(set(x)) <= segments + 1:
        return np.unique(x)
    reached = {value: w[x <= value].sum() for value in x}
    steps = np.linspace(0, 1, segments + 1)
    return np.unique([min(value for value in x if reached[value] >= step - 1e-12) for step in steps])


def additive_problem(
    model,
    X,
    y,
    radius,
    p=1,
    scale="standard",
    weights=None,
    cost=None,
    cap=None,
    extra=None,
    n_linear=0,
    bends=None,
    segments=20,
    **loss,
):
    """A curve is a sum of ramps, with no values at its knots. `bends` is 1, −1 or 0 for each predictor.

    `extra(fits, slopes)` gets a vector of slopes for each predictor, in the data's units.
    """
    X, Y, w, x_scale, y_scale = prepare(X, y, weights, scale)
    d = X.shape[1]
    g, slopes, constraints = cp.Variable(), [], []
    for j, x in enumerate(X.T):
        at = knots(x, w, segments)
        is_curve = j < d - n_linear and len(at) > 1
        ramps = np.clip(x[:, None], at[:-1], at[1:]) - at[:-1] if is_curve else x[:, None]
        slopes.append(own := cp.Variable(ramps.shape[1]))
        g = g + ramps @ own
        if j < d - n_linear and not is_curve:
            constraints.append(own == 0)
        if bends and own.size > 1:
            constraints.append(bends[j] * cp.diff(own) >= 0)
        if cap is not None:
            constraints.append(cp.abs(own) <= cap)
    if extra:
        constraints += extra(g * y_scale[0], [own * y_scale[0] / x_scale[j] for j, own in enumerate(slopes)])
    steepest = cp.Variable(d)
    constraints += [cp.abs(own) <= steepest[j] for j, own in enumerate(slopes)]
    price = np.ones(d) if cost is None else 1 / np.asarray(cost, dtype=float)
    low, high, _ = slopes_of(**loss)
    penalty = max(-low, high) * norm(cp.multiply(price, steepest), p)
    return mean_loss(Y - g[:, None], w, **loss) + radius * penalty, constraints, g


def additive(*arguments, **options):
    return minimum(*additive_problem("additive", *arguments, **options)[:2])


def linear(*arguments, **options):
    return minimum(*linear_problem(*arguments, **options)[:2])


def convex(*arguments, **options):
    return minimum(*convex_problem(*arguments, **options)[:2])


def optimum(model, *arguments, **options):
    """Of any model. With a list of quantiles or expectiles, their fits may not cross."""
    shaped = {"convex": convex_problem, "concave": convex_problem, "additive": additive_problem}
    problem = shaped.get(model, linear_problem)
    listed = [
        {name: level} for name in ("quantile", "expectile") for level in np.ravel(options.get(name, []))
    ]
    problems = [problem(model, *arguments, **options | level) for level in listed or [{}]]
    objectives, constraints, fits = zip(*problems, strict=True)
    in_order = [lower <= upper for lower, upper in itertools.pairwise(fits)]
    return minimum(sum(objectives), [*itertools.chain(*constraints), *in_order])
