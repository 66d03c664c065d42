"""`whytree concepts`"""

import shlex

from whytree.cli import options
from whytree.cli.setting_flags import ENCODER, SOURCES, Flag, with_settings

_SOURCE = Flag("concepts", list[str], SOURCES, "SOURCE")


@with_settings(*ENCODER, "seed", "no_cache", "config", "set", source=_SOURCE)
def concepts(data: options.Data, output: options.Output, *, settings: "options.Settings") -> None:
    """Write candidate concepts to a JSON file, to read and edit."""
    from whytree.data.reading import read_images
    from whytree.tasks.concepts import write_candidates
    from whytree.views.terminal.lines import line, print_lines

    images = read_images(data, training=True)
    kept, removals, off_subject = write_candidates(images, output, settings)
    command = ["whytree", "fit", str(data), "--concepts", str(output), "-o", "model.whytree"]
    # The totals come after the removals, where a terminal leaves them in sight.
    lines = [f"Removed {removal.text!r}: it {removal.why}." for removal in removals]
    named = sum(removal.reason == "class name" for removal in removals)
    totals = f"{named:,} for naming a class and {len(removals) - named:,} as near duplicates"
    lines += ["", f"Cleaning removed {totals}."] if removals else ["Cleaning removed nothing."]
    if off_subject:
        lines.append(f"Left out {off_subject:,} built-in phrases on other subjects.")
    lines.append(f"Wrote {len(kept):,} phrases to {output}. Edit them, then:")
    print_lines(map(line, [*lines, f"  {shlex.join(command)}"]))
