"""Stands in for `budwood.startup` with the kind's one line added, on the host and in the sandbox."""

from budwood import startup

KINDS = startup.KINDS | {"glossary": "outside_kind"}


def main():
    startup.main(KINDS)
