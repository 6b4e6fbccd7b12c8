"""Where the frozen program starts."""

import multiprocessing
import sys

from halocline_app.cli.main import main

if __name__ == "__main__":
    multiprocessing.freeze_support()  # a batch's workers start here too
    sys.exit(main())
