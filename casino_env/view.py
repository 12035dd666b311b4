"""Where the first release's pickled views look for their class (tests/samples/game-v1.pickle)."""

from casino_env.game import View as View
