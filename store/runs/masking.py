"""Masking and unmasking for a blind run's owner, who writes the prompts and places the orders."""

from collections.abc import Callable
from typing import Any

from ...schema.blinding import Masked, Masking
from ...schema.errors import Forbidden, InvalidInput
from ..blinding import payloads
from ..blinding.blindfold import Blindfold
from ..engine.scope import bind
from ..handles import ReadHandle
from ..pacing import off_loop


class MaskReader(ReadHandle):
    async def mask(self, request: Masking) -> Masked:
        def convert(blindfold: Blindfold, text: str, is_label: bool) -> str:
            return blindfold.texts.mask(text, blindfold.clock, is_label=is_label)

        return await self._convert(request, convert)

    async def unmask(self, request: Masking) -> Masked:
        return await self._convert(
            request, lambda blindfold, text, _: blindfold.texts.unmask(text, blindfold.clock)
        )

    async def _convert(self, request: Masking, convert: Callable[[Blindfold, str, bool], str]) -> Masked:
        if self.caller.run_id:
            raise Forbidden("A run's key may not mask or unmask. Use its owner's.")
        scope = await bind(self._snapshot.scope.tenant, self.caller, request.run_id)
        if (blindfold := await Blindfold.of(self._snapshot.resources, scope)) is None:
            raise InvalidInput("This run is not blind. Create one with blind: true.", field="run_id")

        def converted() -> Any:
            return payloads.converted(
                request.value, lambda text, is_label: convert(blindfold, text, is_label)
            )

        return Masked(await off_loop(converted, characters=len(str(request.value))))
