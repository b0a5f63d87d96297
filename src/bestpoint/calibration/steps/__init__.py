"""The steps of `auto`: blend, centre, spread and point, and what they learn from."""
