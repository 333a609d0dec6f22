"""A square of streets that run east and south. Every edge comes after those that lead to it."""

SIDE = 6
NODES = SIDE * SIDE
EDGES = [(n, m) for n in range(NODES) for m in (n + 1, n + SIDE) if m < NODES and (m > n + 1 or m % SIDE)]
