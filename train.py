"""Train an agent. The same as `casino train`; see `python train.py --help`."""

import sys

from casino_agents.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
