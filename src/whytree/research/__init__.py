"""The papers' methods, their baselines, their data sets' layouts, experiments and downloads.

Nothing else imports this package. A method, a layout or a command is looked up in it by name.
"""
