"""Records of OpenAlex, CSL and Twitter, whose text or year lies in a field of its own shape."""

from collections.abc import Mapping

from jaxtext.corpus.inverted import uninverted
from jaxtext.readers.references import year_in

# Where a tweet's text may be, the fullest first. A retweet's own is cut short.
_OWN_TEXTS = ["note_tweet.text", "extended_tweet.full_text", "full_text", "text"]
_TWEET_TEXTS = [f"retweeted_status.{name}" for name in _OWN_TEXTS] + _OWN_TEXTS
TWEET_SIGNS = frozenset(
    ["id_str", "retweet_count", "note_tweet", "extended_tweet", "retweeted_status"]
).union(name for name in _TWEET_TEXTS if "." in name)


def _at(record: object, path: str) -> object:
    """A field named ``outer.inner``, be it nested or spelled so."""
    if not isinstance(record, Mapping):
        return None
    outer, _, inner = path.partition(".")
    return record[path] if path in record else _at(record.get(outer), inner)


def _date(issued: object) -> object:
    """CSL's date as 2019-05-01, 2019-05 or 2019, as far as it is known."""
    match _at(issued, "date-parts"):
        case [[year, *rest], *_] if year:
            return "-".join([str(year), *(f"{part:0>2}" for part in rest if part)])
    return year_in(issued) if isinstance(issued, Mapping) else issued


def unpack(record: dict[str, object]) -> dict[str, object]:
    """The record with a plain ``abstract``, ``year`` or whole ``text``, if its kind is known."""
    if record.keys() == {"tweet"} and isinstance(tweet := record["tweet"], dict):
        record = tweet
    if "abstract_inverted_index" in record:
        abstract = uninverted(record["abstract_inverted_index"])
        record = record | {"abstract_inverted_index": abstract}
        record["abstract"] = record.get("abstract") or abstract
    if issued := record.get("issued"):
        year = record.get("year") or year_in(_at(issued, "date-parts") or issued)
        record = record | {"year": year, "issued": _date(issued)}
        record |= {f"issued.{k}": v for k, v in issued.items()} if isinstance(issued, dict) else {}
        if isinstance(titles := record.get("title"), list):  # As Crossref gives them.
            record["title"] = " ".join(map(str, titles))
    if not TWEET_SIGNS.isdisjoint(record):
        texts = (_at(record, path) for path in _TWEET_TEXTS)
        if whole := next((text for text in texts if text and isinstance(text, str)), None):
            record = record | {"text": whole}
    return record
