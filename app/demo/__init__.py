"""A tour of the product on a small sample. Its companies, headlines and figures are invented."""
