"""What the cells mean: figures, series, periods, and the rows that are not data."""
