"""Record additions to the public surface: `python -m tests.compatibility`."""

import json
import sys

from .rules import RECORD, breaks, recorded
from .surface import current

surface = current()
if RECORD.exists() and (found := breaks(recorded(), surface)):
    sys.exit("\n".join(["These changes would break existing programs:", *found]))
lines = (f"{json.dumps(place)}: {json.dumps(terms)}" for place, terms in surface.items())
RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
