import sys

from gclab.cli import main

sys.exit(main(sys.argv[1:]))
