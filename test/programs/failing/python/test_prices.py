import pytest


def total(prices):
    return sum(prices[1:])


def check(found, other):
    assert found == other


def test_expected_failures():
    with pytest.raises(AssertionError):
        assert total([1]) == 1


@pytest.mark.xfail
def test_known():
    assert total([1]) == 1


def test_total():
    prices = [1, 2, 3]
    assert total(prices) == 6


def test_helper():
    count = 4
    check(total([count]), count)


def test_error():
    missing = None
    total(missing)
