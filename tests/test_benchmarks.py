"""docs/performance.md is written from the benchmarks' output."""

import pytest

from benchmarks.__main__ import refresh


@pytest.mark.slow
def test_a_block_is_replaced_only_by_the_output_of_a_chosen_command_that_succeeds(tmp_path):
    commands = ["-c 'print(6 * 7)'", "-c 'print(6 * 8); exit(1)'", "-c 'print(9 + 9)'"]
    page = tmp_path / "performance.md"
    page.write_text("".join(f"Kept\n<!-- python {line} -->\nold\n<!-- end -->\n" for line in commands))

    assert refresh(page, ["6 *"]) == [f"python {commands[1]}"]

    _, first, second, third = (part.splitlines() for part in page.read_text().split("Kept\n"))
    assert "42" in first
    assert "old" not in first
    assert second[1:] == third[1:] == ["old", "<!-- end -->"]
