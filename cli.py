"""Launch the command line from a checkout: ``python cli.py --help``."""

from examiner.commands.launch import main

if __name__ == "__main__":
    main()
