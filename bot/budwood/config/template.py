"""The settings file that a repository starts with. Every setting in it is commented out."""

SETTINGS_FILE = """\
# budwood's settings. All are optional, and docs/reference/settings.md in budwood's source lists the rest.
# To change one, take the "# " from the start of its lines. `budwood check` finds mistakes.

## The most that may be spent. These can lower the operator's limits, and never raise them.
# budget:
#   usd: 2
#   monthly_usd: 20

## The agent that cases run in: claude-code, codex, opencode or hermes. Without this, budwood uses a loop of its own.
# harness: claude-code

## A command that must pass with each change. It runs in a container with no network.
# test_command: python -m unittest

## With false, a proposal whose gain is proven merges itself once its checks pass.
# skills:
#   write_approval: true

## When a merged change fails its recheck: "merge" the revert, or leave it "open" for a person.
# revert: merge

## With fewer cases than this, a model writes more before a search.
# min_cases: 30
"""
