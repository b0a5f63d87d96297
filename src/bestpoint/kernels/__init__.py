"""The only Numba in bestpoint: plain loops, arrays in and arrays out."""
