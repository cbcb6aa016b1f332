"""Which differences between two surfaces would break a program that was written against the older."""

import json
from pathlib import Path

RECORD = Path(__file__).with_name("surface.json")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def recorded() -> dict[str, dict]:
    return json.loads(RECORD.read_text())


def breaks(old: dict[str, dict], new: dict[str, dict]) -> list[str]:
    found = [f"{place}: it is gone" for place in old.keys() - new.keys()]
    for place, terms in new.items():
        if place in old:
            found += (f"{place}: {change}" for change in _changes(old[place], terms))
        elif "takes" in terms and terms.get("required") and place.rpartition(" > ")[0] in old:
            found.append(f"{place}: it is new, and required")
    return sorted(found)


def _changes(old, new):
    def lost(name, before=old, after=new):
        return sorted(set(before.get(name, ())) - set(after.get(name, ())))

    for name in ("takes", "keywords", "defaults"):
        if lost(name) and new.get(name) != ["any"]:
            yield f"{name} has lost {', '.join(lost(name))}"
    # A reply may gain a value of an enumeration, such as a new type of event.
    if sorts := [sort for sort in lost("gives", new, old) if not sort.startswith("=")]:
        yield f"it may now give {', '.join(sorts)}"
    if names := lost("mandatory", new, old):
        yield f"it now needs {', '.join(names)}"
    if new.get("positional", [])[: len(old.get("positional", []))] != old.get("positional", []):
        yield "its positional arguments differ"
    if "takes" in old and new.get("required") and not old.get("required"):
        yield "it is now required"
    if "gives" in old and old.get("required") and not new.get("required"):
        yield "it may now be absent"
    for name in ("name", "needs", "toolset", "status", "default"):
        if name in old and new.get(name) != old[name]:
            yield f"its {name} differs"
    if new.get("pattern") not in (None, old.get("pattern")):
        yield "its pattern differs"
    for names, stricter in ((LOWER_BOUNDS, max), (UPPER_BOUNDS, min)):
        for name in names:
            if name in new and (name not in old or stricter(old[name], new[name]) != old[name]):
                yield f"its {name} is stricter"
