"""Convex solvers that domains, learners and comparators share."""
