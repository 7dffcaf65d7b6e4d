"""Choose, among the combinations of a test's parameters, few that still hold every pair of values."""

from itertools import combinations


def covering_pairs(cases):
    """Return the positions of such cases. Each case is a dictionary of a value for each parameter."""
    pairs = [set(combinations(sorted(case.items()), 2)) for case in cases]
    uncovered, chosen = set().union(*pairs), set()
    while uncovered:
        best = max(range(len(cases)), key=lambda at: len(pairs[at] & uncovered))
        chosen.add(best)
        uncovered -= pairs[best]
    return chosen
