from pathlib import Path

from mdoc.referral import consent


def test_the_manual_keeps_the_words_that_each_version_stands_for():
    manual = (Path(__file__).parents[3] / "docs/reference/referral.md").read_text(encoding="utf-8")
    quoted = manual.split(f"Version {consent.VERSION} of the words:\n\n")[1].split("\n\n")[0]
    assert [words for line in quoted.splitlines() if (words := line.lstrip("> -"))] == [
        consent.INTRODUCTION,
        *consent.QUESTIONS.values(),
        consent.DECLARATION,
    ]
