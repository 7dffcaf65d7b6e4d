"""Join a regression to the solver: declare it, solve it, judge the answer and report it."""
