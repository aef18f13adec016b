import io
import sys

from gclab.cli import main

if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="replace")  # a locale may lack × and µ
sys.exit(main(sys.argv[1:]))
