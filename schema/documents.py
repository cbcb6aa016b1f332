"""Documents, whose passages are memories."""

from typing import Literal

Format = Literal["pdf", "html", "docx", "markdown", "text"]
