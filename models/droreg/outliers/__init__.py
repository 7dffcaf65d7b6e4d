"""The screen for bad leverage points: rows that are far out in x, and off the pattern of the rest."""
