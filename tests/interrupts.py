"""Act on a fit while it runs, as a user who presses Ctrl-C does."""

from jaxtext.inference import driver


def after_each_record(monkeypatch, action):
    record = driver._Chains.record

    def wrapped(chains):
        record(chains)
        action(chains.sweeps_done)

    monkeypatch.setattr(driver._Chains, "record", wrapped)
