"""`whytree concepts`"""

import shlex
from collections import Counter
from typing import TYPE_CHECKING

from whytree.cli import options

if TYPE_CHECKING:
    from whytree.tasks.concepts import Proposal


def concepts(
    data: options.Data,
    output: options.Output,
    source: options.Sources = None,
    seed: options.Seed = None,
    backbone: options.Backbone = None,
    precision: options.Precision = None,
    device: options.Device = None,
    no_cache: options.NoCache = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Write candidate concepts to a JSON file, to read and edit."""
    from whytree.data.reading import read_images
    from whytree.tasks.concepts import write_candidates
    from whytree.views.terminal.lines import line, print_lines

    flags = options.encoder_flags(backbone, precision, device, no_cache)
    settings = options.settings_from(
        config, assignments, flags | {"concepts": source or None, "seed": seed}
    )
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
