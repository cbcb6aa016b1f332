import pytest

from tests.desk import Refused


async def refusal(call):
    """The refusal that a call must meet."""
    with pytest.raises(Refused) as raised:
        await call
    return raised.value
