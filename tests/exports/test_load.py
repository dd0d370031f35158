"""``load`` blames a file for its own faults, and for no others."""

import numpy as np
import pytest

import jaxtext as jt
from jaxtext import storage
from tests.report.saved import FOLDER, every_model, fitted, models

FORGED = None, "text", 1, 0.5, [], [None], [[{}]], {}, {"key": 1}, np.array(1), np.zeros(0, int)


def forgeries(node, trail=()):
    """Change each entry of a record in turn, in place, yielding where."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 1)):
        whole = node[key]
        for node[key] in FORGED:
            yield *trail, key, node[key]
        if isinstance(node, dict):
            del node[key]
            yield *trail, key, "missing"
        node[key] = whole
        if isinstance(whole, dict | list) and key != "corpus":
            yield from forgeries(whole, (*trail, key))
    if isinstance(node, dict):
        node["unknown"] = 1
        yield *trail, "unknown"
        del node["unknown"]


@models(slow=["sent-lda-w", "multicorpus-lda", "dmr", "hlda", "hpam", "author-model", "lda-numba"])
def test_any_forged_entry_is_harmless_or_called_damage(name, monkeypatch):
    record, escaped, refused = storage.read(FOLDER / f"{name}.jaxtext"), [], 0
    monkeypatch.setattr(storage, "read", lambda *_, **__: record)
    for place in forgeries(record):
        try:
            jt.load("run")
        except ValueError as error:
            refused += 1
            assert "run is damaged" in str(error) or "upgrade" in str(error), place
        except Exception as error:
            escaped.append((place, error))
    assert escaped == []
    assert refused > 4 * len(FORGED)


@pytest.mark.parametrize("owner", [jt.LDAFit, jt.Corpus])
def test_a_fault_that_may_be_ours_never_condemns_the_file(owner, monkeypatch):
    def broken(*_, **__):
        raise ValueError("ours")

    monkeypatch.setattr(owner, "__init__", broken)
    with pytest.raises(ValueError, match=r"bug in jaxtext \(.*ours\).* keep it"):
        jt.load(FOLDER / "lda-numba.jaxtext")


@every_model
@pytest.mark.parametrize("bug", [AttributeError, IndexError, KeyError, TypeError])
def test_a_bug_surfaces_as_itself(name, bug, monkeypatch):
    def broken(*_):
        raise bug("ours")

    monkeypatch.setattr(type(fitted(name)), "__init__", broken)
    with pytest.raises(bug, match="ours"):
        jt.load(FOLDER / f"{name}.jaxtext")
