import itertools

import pytest

from occamkit.errors import TableError


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes in a new file, and return its path."""
    numbers = itertools.count()

    def save(content, encoding="utf-8"):
        path = tmp_path / f"table{next(numbers)}.csv"
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def refused():
    """Call a function that must raise a one-line TableError, and return the message."""

    def call(function, *arguments, **options):
        with pytest.raises(TableError) as caught:
            function(*arguments, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return call
