"""`whytree concepts`"""

import shlex
from collections import Counter
from typing import TYPE_CHECKING

from whytree.cli import options
from whytree.cli.setting_flags import ENCODER, with_settings

if TYPE_CHECKING:
    from whytree.tasks.concepts import Proposal


@with_settings(*ENCODER, "source", "seed", "no_cache", "config", "set")
def concepts(data: options.Data, output: options.Output, *, settings: "options.Settings") -> None:
    """Write candidate concepts to a JSON file, to read and edit."""
    from whytree.data.reading import read_images
    from whytree.tasks.concepts import write_candidates
    from whytree.views.terminal.lines import line, print_lines

    proposal = write_candidates(read_images(data, training=True), output, settings)

    command = ["whytree", "fit", str(data), "--concepts", str(output), "-o", "model.whytree"]
    ending = [f"Wrote {len(proposal.kept):,} phrases to {output}. Edit them, then:"]
    print_lines(map(line, [*_account(proposal), *ending, f"  {shlex.join(command)}"]))


def _account(proposal: "Proposal") -> list[str]:
    """Every removal, and then the totals, where a terminal leaves them in sight."""
    lines = [f"Removed {removal.text!r}: it {removal.why}." for removal in proposal.removals]
    counts = Counter(removal.reason for removal in proposal.removals)
    if lines:
        named, alike = counts["class name"], counts["near duplicate"]
        lines += [
            "",
            f"Cleaning removed {named:,} for naming a class and {alike:,} as near duplicates.",
        ]
    else:
        lines.append("Cleaning removed nothing.")
    if proposal.off_subject:
        lines.append(f"Left out {proposal.off_subject:,} built-in phrases on other subjects.")
    return lines
