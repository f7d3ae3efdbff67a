"""The researcher's pages, followed one after another in one folder."""

import re
from collections import Counter

from tests.manual import blocks

PAGES = "docs/guides/researcher.md", "docs/reference/adapting.md", "docs/guides/risk-models.md"


def test_no_example_writes_where_an_earlier_one_did():
    commands = "".join(text for page in PAGES for language, text in blocks(page) if language == "sh")
    written = Counter(re.findall(r"(?:--out|simulate) (\S+)", commands))
    assert written["run"] == 1
    assert [name for name, count in written.items() if count > 1] == []
