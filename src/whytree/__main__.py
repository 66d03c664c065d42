"""`python -m whytree`"""

from whytree.cli.main import main

main()
