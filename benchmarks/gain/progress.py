"""What is going on, on standard error."""

import sys
import time


def say(news: str) -> None:
    sys.stderr.write(f"{time.strftime('%H:%M:%S')} {news}\n")
