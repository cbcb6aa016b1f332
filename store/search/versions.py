"""The ranker's versions. A basis names one, and is answered by it for as long as it is sent back."""

FIRST_RANKER = 1
RANKER_VERSION = 2


def ranker_version(ranker: str) -> int:
    """The version in a basis's `ranker`, such as `1/none`. An unknown one counts as the latest."""
    return FIRST_RANKER if ranker.partition("/")[0] == str(FIRST_RANKER) else RANKER_VERSION
