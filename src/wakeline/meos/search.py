"""Finding a function, and saying what it is. This needs neither MEOS nor Polars."""

from collections import Counter

from wakeline.errors import WakelineError, suggest
from wakeline.meos import catalogue


def search(text: str = "") -> str:
    """The functions that have each word of `text` in their name or as their tier. With no text, the tiers."""
    entries = catalogue.entries()
    if not (words := text.lower().split()):
        counts = Counter(entries[name].tier for name in catalogue.offered())
        return "\n".join(f"{tier:14} {counts[tier]:4} functions, for {use}" for tier, use in catalogue.TIERS.items())
    found = [name for name, entry in entries.items() if all(word in name or word == entry.tier for word in words)]
    if not found:
        raise WakelineError(f"meos: no function matches '{text:.60}'. {nearest(text)}")
    return "\n".join(f"{entries[name].tier:14} {_signature(name)}" for name in found)


def nearest(name: str) -> str:
    """The sentence that follows 'there is no such function'."""
    suggestion = suggest(name[:100], catalogue.offered())
    return suggestion if suggestion.startswith("Did") else "Look for part of the name with: wakeline meos WORD"


def describe(name: str) -> str:
    """What `help` shows."""
    function = catalogue.function(name)
    return f"{function}\n\nTier: {function.tier}. Use it in {catalogue.TIERS[function.tier]}."


def _signature(name: str) -> str:
    reason = catalogue.why_not(name)
    return f"{name} is not offered: {reason}." if reason else str(catalogue.function(name))
