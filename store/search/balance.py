"""Put memories on the scale of passages, so that neither buries the other.

Each side's scores are relative to its own best match, however poor. Evidence of relevance is not.
"""

from .evidence import RELEVANT, Evidence
from .hit import Hit

RESERVED_PLACES = (3, 6, 9)  # the first, second and third relevant memory come no later than these
RESERVED_FROM_COSINE = 0.35

_COMPARED_AT_COSINE = 0.45
_MOST_AHEAD = 1.25
_LEAST = 0.05
_JUST_ABOVE = 1.001


def balanced(
    memories: list[Hit], for_memories: Evidence, passages: list[Hit], for_passages: Evidence
) -> list[Hit]:
    """The memories with new scores. Both lists are best first, and not empty."""
    own, theirs = (float(side.strength(_COMPARED_AT_COSINE).max()) for side in (for_memories, for_passages))
    standing = min(max(own / max(theirs, _LEAST), _LEAST), _MOST_AHEAD)
    scale = standing * _before_decay(passages[0]) / _before_decay(memories[0])
    places = [place - ahead for ahead, place in enumerate(RESERVED_PLACES, 1)]
    floors = [hit.score * _JUST_ABOVE for place, hit in enumerate(passages) if place in places]
    relevant: list[bool] = (for_memories.strength(RESERVED_FROM_COSINE) >= RELEVANT).tolist()
    hits: list[Hit] = []
    for hit, is_relevant in zip(memories, relevant, strict=True):
        score = hit.score * scale
        # With a half-life, the caller has asked that old memories give way.
        if floors and is_relevant and "recency" not in hit.parts:
            score = max(score, floors.pop(0))
        hits.append(Hit(hit.position, score, hit.similarity, hit.parts | {"balance": score - hit.score}))
    return hits


def _before_decay(hit: Hit) -> float:
    return sum(share for name, share in hit.parts.items() if name != "recency")
