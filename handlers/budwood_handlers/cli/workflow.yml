name: budwood

# Anyone can comment or open a pull request. No step checks out code, no text of theirs reaches a shell, and nothing
# is spent or run for them until someone with write access asks.
on: # zizmor: ignore[dangerous-triggers]
  issues:
    types: [opened, reopened, edited, labeled]
  issue_comment:
    types: [created]
  pull_request:
    types: [opened, reopened, synchronize, edited, ready_for_review, closed]
  pull_request_review:
    types: [submitted, dismissed]
  workflow_run:
    workflows: [budwood forks]
    types: [completed]
  merge_group:
    types: [checks_requested]
  push:
    branches: [@BRANCH@]
  schedule:
    - cron: "17 6 * * *" # In UTC. For the daily run on traces, set it to just after 06:00 in your time zone.
  workflow_dispatch:

permissions: {}

# A group keeps only its newest waiting run, so only events that supersede each other share one. Paid work takes a lock.
concurrency:
  group: >-
    budwood-${{ github.event_name }}-${{ github.event.action }}-${{
    (github.event_name == 'push' || github.event.action == 'synchronize') && github.ref || github.run_id }}
  cancel-in-progress: false

jobs:
  budwood:
    name: budwood events # By this name, budwood tells its own job from your CI.
    # Ordinary talk starts no runner. budwood itself checks who may give a command.
    if: >-
      (github.event_name != 'issue_comment' || (github.event.sender.type != 'Bot' && (
      startsWith(github.event.comment.body, '/') || contains(github.event.comment.body, fromJSON('"\n/"')))))
      && (github.event_name != 'issues' || github.event.label.name == 'evolve' || (github.event.action != 'labeled' && (
      startsWith(github.event.issue.body, '/') || contains(github.event.issue.body, fromJSON('"\n/"'))
      || contains(github.event.issue.body, '<!-- budwood:'))))
      && (github.event_name != 'pull_request_review' || (github.event.review.state != 'commented'
      && startsWith(github.event.pull_request.head.ref, 'budwood/')))
      && (github.event_name != 'workflow_run' || github.event.workflow_run.conclusion != 'skipped')
    runs-on: ubuntu-latest
    timeout-minutes: 300
    permissions:
      contents: write # Push proposals and the ledger to budwood/... branches, and merge reverts.
      issues: write # Comment, and keep the dashboard.
      pull-requests: write # Open proposals and reverts.
      checks: write # Publish the `budwood` check.
      statuses: read # Read your CI's results before a merge.
    steps:
      - name: Run budwood
        uses: @ACTION@
        env:
          BUDWOOD_MODEL: @MODEL@
          BUDWOOD_API_KEY: ${{ secrets.BUDWOOD_API_KEY }}
