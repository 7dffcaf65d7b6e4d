"""Every size at which droreg switches from one method to another.

Both methods solve the same model, so a threshold decides only how long that takes. Read each one as
`thresholds.NAME`, so that `scripts/benchmark.py thresholds` can time both methods on one problem. The page
on fast paths has those timings.
"""

# Which solver `auto` picks

# `structured` or HiGHS, where lazy linear rows dominate, as in a convex fit. They dominate from this many for
# each linking variable.
STRUCTURED_MIN_LAZY_ROWS_PER_LINK = 10
# If they do, and no norm is curved, simplex is as quick below this many columns, and much quicker along a
# path of radii.
STRUCTURED_MIN_COLUMNS = 1000
# The same under a loose tolerance, which ends an interior-point method in half the steps.
STRUCTURED_MIN_COLUMNS_IF_LOOSE = 450
# `structured`, or else Clarabel or HiGHS, where they do not, as in a linear fit. It needs this many linking
# variables, or this many residuals that are not screened.
STRUCTURED_MIN_LINKS = 120
STRUCTURED_MIN_RESIDUALS = 1000
# It factors one dense matrix, over the linking variables or the residuals, whichever are fewer. Past this
# many, a sparse design's factor is cheaper.
STRUCTURED_MAX_SPARSE_LINKS = 3000
# `knots` or HiGHS, by the rows in the chain of a convex fit of one predictor.
KNOTS_MIN_ROWS = 3000
# Branching over continuous solves, or HiGHS's MILP search, which starts again after each round of lazy rows.
BRANCHING_MAX_BINARIES = 8
# The same where a norm is curved, which takes HiGHS many more rounds.
BRANCHING_MAX_BINARIES_IF_CURVED = 12
# A cone or cuts for a single ℓ2 norm, by its entries. Cuts take very many rounds to shape a long one.
LONG_NORM_MIN_ENTRIES = 50

# How a solver goes about it

# Interior point with crossover, or simplex, for HiGHS's first basis. Interior point needs more than both.
HIGHS_INTERIOR_MIN_NONZEROS = 100_000
HIGHS_INTERIOR_MIN_NONZEROS_PER_ROW = 3
# Conjugate gradients or a Cholesky factor, for the linking variables of `structured`.
CONJUGATE_GRADIENTS_MIN_LINKS = 700
# Dense or sparse storage of a dense part of its matrix, such as a design.
DENSE_PANEL_MIN_ENTRIES = 2000
# Correcting duals that prove too weak a bound by least squares, or solving again with larger costs.
DUAL_REPAIR_MAX_LINKS = 2000

# Linear fits

# Sparse or dense storage of the predictors. Sparse needs both.
SPARSE_MIN_COLUMNS = 64
SPARSE_MAX_DENSITY = 0.2
# Screening the residuals, or a row for each. Screening needs both.
SCREENING_MIN_ROWS_PER_COLUMN = 25
SCREENING_MIN_RESIDUALS = 600
# The same for the sparse design of an additive fit, which has to be filled in to be screened.
SCREENING_MAX_FILLED_COLUMNS = 500
# The same on `structured`, which starts again at each refinement of a screen.
STRUCTURED_SCREENING_MIN_NONZEROS = 600_000

# Convex fits

# The loss stated through a design, as a linear model's is, or row by row. Points and linear terms both count.
CONVEX_DESIGN_MAX_COLUMNS = 300
# The same for a surface under a loss of type 1. Its screen starts from Newton steps that need the pair rows.
SURFACE_DESIGN_MAX_POINTS = 100
# The two-sided form or the model's own rows. Linear predictors are in every two-sided row.
TWO_SIDED_MAX_LINEAR = 12
# The same, by the share of the points that may take that form.
TWO_SIDED_MIN_SHARE = 0.5
# The same, by how much more a squared loss charges for moving a floor than a ceiling. Past this, the form
# takes two or three times the steps, and its cheaper steps make up for that only on very many points.
TWO_SIDED_MAX_LOSS_ASYMMETRY = 2.1
TWO_SIDED_MIN_POINTS_IF_ASYMMETRIC = 6000
# The same in the convex steps of a multiplicative error. The model's own rows let each go on from the last.
TWO_SIDED_MIN_POINTS_IF_MULTIPLICATIVE = 500
# Scanning all pairs again for each plane's next worst violations, or taking only its worst.
PAIR_RESCAN_MAX_POINTS = 5000

# Cross-validation and the bootstrap

# Solving all the folds or draws in lockstep, or one by one. Lockstep needs both: at most so many coefficients
# in all, and so many of those times the rows.
LOCKSTEP_MAX_COEFFICIENTS = 100
LOCKSTEP_MAX_ENTRIES = 250_000

# A rough search of the likely radii, or a full search of the usual ones. Rough is for fits that are slow:
# linear ones with this many coefficients, or this many of those times the rows, and convex ones of several
# predictors with this many points.
ROUGH_TUNING_MIN_COEFFICIENTS = 200
ROUGH_TUNING_MIN_ENTRIES = 50_000
ROUGH_TUNING_MIN_POINTS = 60
# The same where a predictor has far values. Only the least radii show which rows to leave out of the score.
ROUGH_TUNING_MIN_POINTS_IF_FAR = 150
# The same for an additive fit, by its knots and other coefficients.
ROUGH_TUNING_MIN_KNOTS = 60
