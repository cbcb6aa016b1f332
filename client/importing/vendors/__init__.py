"""Sources whose figures are revised, as the dated versions of facts."""
