"""One function for each thing that a user does. The command line, the app and Python translate."""
