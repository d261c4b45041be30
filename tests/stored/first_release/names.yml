# What the first release offered. A name leaves this file only with an upgrade step in CHANGELOG.md.
flags:
  ? ''
  : --version
  init: --model --repo --uses
  check: --json --judge --repo
  evolve: --control --dry-run --json --max-rollouts --max-tokens --pr --repo --report --seed
  compare: --json --repo
  cases: --count --json --repo
  analyze: --days --json --refine --repo
  dojo: --days --json --private --repo --skill
  upload: --again --dry-run --json --project --url
  learn: --json --repo --update
  dream: --json --repo
  memory: --json --repo --target
  mcp: --repo
  graph: --html --json --repo
  measure: --json --repo
  history: --json --repo
  show: --html --json --repo
  recheck: --json --repo
  revert: --json --repo
  setup: --org --port --url
  serve: --no-worker --port --worker
  worker: ''
  doctor: --json
  skills: ''
  skills pending: --json --repo
  skills diff: --repo
  skills approve: --json --repo
  skills reject: --json --repo
  skills archive: --json --repo
  skills restore: --json --repo
  skills pin: --json --off --repo
  skills curate: --json --repo
  traces: ''
  traces list: --json --url
  traces delete: --all --url
  token: ''
  token create: --label
  token list: --json
  token revoke: --all
slash_commands:
- dojo
- dojo analyze
- dojo auto
- dojo history
- dojo improve
- dojo report
- dojo status
- dream
- evolve
- evolve cancel
- evolve measure
- evolve revert
- learn
- skills approve
- skills archive
- skills curate
- skills diff
- skills pending
- skills pin
- skills reject
- skills restore
variables: BUDWOOD_ALLOWED_ACCOUNTS BUDWOOD_ALLOWED_IMAGES BUDWOOD_ALLOWED_MODELS BUDWOOD_API_BASE BUDWOOD_API_KEY
  BUDWOOD_APP_ID BUDWOOD_CONCURRENCY BUDWOOD_DATABASE_URL BUDWOOD_GITHUB_API_URL BUDWOOD_HOME BUDWOOD_HOST BUDWOOD_JUDGE_MODEL
  BUDWOOD_MAX_MINUTES BUDWOOD_MAX_REPLY_TOKENS BUDWOOD_MAX_ROLLOUTS BUDWOOD_MAX_TOKENS BUDWOOD_MAX_USD BUDWOOD_MODEL
  BUDWOOD_MODEL_RETRIES BUDWOOD_MODEL_TIMEOUT_SECONDS BUDWOOD_MONTHLY_TOKENS BUDWOOD_MONTHLY_USD BUDWOOD_OIDC_AUDIENCE
  BUDWOOD_OIDC_ISSUER BUDWOOD_PRIVATE_KEY_FILE BUDWOOD_REFLECTION_MODEL BUDWOOD_SANDBOX BUDWOOD_SANDBOX_IMAGE BUDWOOD_SANDBOX_MEMORY_MB
  BUDWOOD_SLACK_WEBHOOK_URL BUDWOOD_TELEGRAM_API_URL BUDWOOD_TELEGRAM_CHAT_ID BUDWOOD_TELEGRAM_TOKEN BUDWOOD_TEMPERATURE
  BUDWOOD_TOKEN BUDWOOD_TRACE_DAYS BUDWOOD_TRACE_STORAGE_MB BUDWOOD_URL BUDWOOD_USD_PER_MILLION_INPUT_TOKENS BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS
  BUDWOOD_WEBHOOK_SECRET BUDWOOD_WORKER_RUNS BUDWOOD_WORKER_TIMEOUT_SECONDS
action:
  inputs: token app-id private-key traces python
  outputs: verdict pull-request runs
json:
  check: artifacts artifacts.cases artifacts.dialects artifacts.kind artifacts.name artifacts.path artifacts.trigger_cases
    artifacts.unmeasured_assertions problems problems.level problems.message problems.path
  evolve fresh --dry-run: alpha artifact artifact.kind artifact.name artifact.path budget budget.minutes budget.rollouts
    budget.tokens budget.usd cases cases.holdout cases.train cases.val cases_needed cases_to_write final_rollouts
    held_out model neighbours search_rollouts smallest_gain tokens usd
  evolve fresh: after audit audit.artifact audit.gate audit.signal audit.unmeasured before branch cases control
    error kind merged name path pull_request run scored_on search_usage search_usage.rollouts search_usage.tokens
    usage usage.rollouts usage.seconds usage.tokens usage.usd verdict
  history: runs runs.action runs.after runs.audit runs.before runs.branch runs.cases runs.control runs.error runs.kind
    runs.name runs.path runs.run runs.scored_on runs.state runs.time runs.verdict
  show r-e4913819: after audit audit.artifact audit.gate audit.signal audit.unmeasured before branch cases control
    error kind name path run scored_on search_usage search_usage.rollouts search_usage.tokens state usage usage.rollouts
    usage.seconds usage.tokens usage.usd verdict
  skills pending: proposals proposals.after proposals.audit proposals.before proposals.branch proposals.cases proposals.error
    proposals.file proposals.kind proposals.name proposals.out_of_date proposals.path proposals.run proposals.scored_on
    proposals.summary proposals.verdict
  recheck r-17dadf2d: notes results results.after results.audit results.before results.cases results.error results.kind
    results.name results.path results.scored_on results.verdict run usage usage.rollouts usage.seconds usage.tokens
    usage.usd
  revert r-17dadf2d: branch run
  graph: edges edges.kind edges.source edges.target nodes nodes.category nodes.commands nodes.id nodes.kind nodes.label
    nodes.line nodes.path nodes.pinned nodes.text nodes.uses
  memory: entries path run usage
  skills curate: dead_references notes runs
