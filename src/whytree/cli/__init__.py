"""The command line: one thin module per command."""

# Each is a module of this package, with a function of the same name.
COMMANDS = (
    "demo",
    "fit",
    "teach",
    "show",
    "predict",
    "explain",
    "evaluate",
    "report",
    "serve",
    "ask",
    "audit",
    "edit",
    "discover",
    "concepts",
    "embed",
    "export",
)
RESEARCH_COMMANDS = ("download", "experiment")
