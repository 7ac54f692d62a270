"""The `ioanet` command."""

import signal
import sys

from ioanet import _core


def main() -> None:
    """Runs the command line, and exits with its status."""
    # Python's own handler would wait until the command returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_core.main(["ioanet", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
