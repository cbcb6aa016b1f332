"""Masking and unmasking for a blind run's owner, who writes the prompts and places the orders."""

from ...schema.blinding import Masked, Masking
from ...schema.errors import Forbidden, InvalidInput
from ..blinding import payloads
from ..blinding.blindfold import Blindfold
from ..engine.scope import bind
from ..handles import ReadHandle
from ..pacing import off_loop


class MaskReader(ReadHandle):
    async def mask(self, request: Masking) -> Masked:
        blindfold = await self._blindfold(request.run_id)

        def mask(text: str, is_label: bool) -> str:
            return blindfold.texts.mask(text, blindfold.clock, is_label=is_label)

        return Masked(await off_loop(payloads.masked, request.value, mask))

    async def unmask(self, request: Masking) -> Masked:
        blindfold = await self._blindfold(request.run_id)

        def unmask(text: str) -> str:
            return blindfold.texts.unmask(text, blindfold.clock)

        return Masked(await off_loop(payloads.with_strings, request.value, unmask))

    async def _blindfold(self, run_id: str) -> Blindfold:
        if self.caller.run_id:
            raise Forbidden("A run's key may not mask or unmask. Use its owner's.")
        scope = await bind(self._snapshot.scope.tenant, self.caller, run_id)
        if (blindfold := await Blindfold.of(self._snapshot.resources, scope)) is None:
            raise InvalidInput("This run is not blind. Create one with blind: true.", field="run_id")
        return blindfold
