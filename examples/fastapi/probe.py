"""Prints the running service's answer for a path."""

import os
import sys
from urllib.request import urlopen

print(urlopen(f"http://127.0.0.1:{os.environ['GENESS_PORT']}{sys.argv[1]}").read().decode())
