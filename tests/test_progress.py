import logging

from whytree import progress


def test_long_work_says_how_long_is_left(monkeypatch, caplog):
    clock = iter([0, 1, 30])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    with caplog.at_level(logging.INFO, "whytree"), progress.progress("Encoding", 100) as advance:
        advance(5)
        advance(20)
    assert caplog.messages == ["Encoding: 25 of 100, 1:30 left"]
