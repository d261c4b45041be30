name: budwood
description: Evolves the skills of AI agents in git and opens pull requests with measured results.

inputs:
  token:
    description: The token to act with. An App's token also starts CI on budwood's pull requests, and lasts an hour.
    default: ${{ github.token }}
  app-id:
    description: With `private-key`, act as this App and renew its token as needed.
    default: ""
  private-key:
    description: The App's private key, from a secret.
    default: ""
  traces:
    description: A file or folder of traces on the runner, such as a downloaded artifact.
    default: ""
  python:
    description: A Python that already has this release of budwood. Without it, budwood is installed and cached.
    default: ""

outputs:
  verdict:
    description: The worst verdict among this event's runs, or nothing if there was no run.
    value: ${{ steps.handle.outputs.verdict }}
  pull-request:
    description: The number of the pull request that contains this event's last proposal, or nothing.
    value: ${{ steps.handle.outputs.pull-request }}
  runs:
    description: A JSON list of this event's runs, each as `budwood show RUN --json` gives it.
    value: ${{ steps.handle.outputs.runs }}

runs:
  using: composite
  steps:
    # Both caches are named after budwood's own files and the week, so that updates to its dependencies still arrive.
    - name: Name the caches
      id: names
      shell: bash
      run: |
        models="${BUDWOOD_MODEL:-} ${BUDWOOD_REFLECTION_MODEL:-} ${BUDWOOD_JUDGE_MODEL:-} ${BUDWOOD_ALLOWED_MODELS:-}"
        for_local="" for_providers=""
        for model in ${models//,/ }; do
          case "$model" in
            local | local/*) for_local="local" ;;
            openai/* | anthropic/* | gemini/* | openrouter/* | azure/* | groq/* | deepseek/* | xai/*) ;;
            */*) for_providers="providers" ;;
          esac
        done
        extra="$for_local${for_local:+${for_providers:+,}}$for_providers"
        cd "$GITHUB_ACTION_PATH/.."
        files=$(find Dockerfile pyproject.toml action bot handlers -type f ! -name '*.pyc' -exec sha256sum {} + | sort)
        source="$RUNNER_OS-$RUNNER_ARCH-$(date -u +%G-%V)-$(sha256sum <<<"$files" | cut -c 1-16)"
        python=$(sha256sum <<<"$(python3 -VV) $(command -v python3) $RUNNER_TEMP $extra" | cut -c 1-16)
        {
          echo "extra=${extra:+[$extra]}"
          echo "install=budwood-install-$source-$python"
          echo "image=budwood-image-$source-"
        } >>"$GITHUB_OUTPUT"

    - name: Restore the install
      id: installed
      if: inputs.python == ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/budwood
        key: ${{ steps.names.outputs.install }}

    - name: Install budwood
      if: inputs.python == '' && steps.installed.outputs.cache-hit != 'true'
      shell: bash
      env:
        EXTRA: ${{ steps.names.outputs.extra }}
      run: |
        python3 -m venv "$RUNNER_TEMP/budwood"
        "$RUNNER_TEMP/budwood/bin/pip" install --quiet --disable-pip-version-check "$(cd "$GITHUB_ACTION_PATH/.." && pwd)$EXTRA"

    # It is saved before any event is handled, so nothing that an event does can get into it.
    - name: Save the install
      if: inputs.python == '' && steps.installed.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/budwood
        key: ${{ steps.names.outputs.install }}

    - name: Restore the image
      if: env.BUDWOOD_SANDBOX_IMAGE == '' && env.BUDWOOD_SANDBOX != 'process'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/budwood-image.tar
        key: ${{ steps.names.outputs.image }}${{ github.run_id }}
        restore-keys: ${{ steps.names.outputs.image }}

    # -I keeps a checked-out repository off Python's path, and exec lets a cancel reach budwood.
    - name: Handle the event
      id: handle
      shell: bash
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_APP_ID: ${{ inputs.app-id }}
        INPUT_PRIVATE_KEY: ${{ inputs.private-key }}
        INPUT_TRACES: ${{ inputs.traces }}
        INPUT_PYTHON: ${{ inputs.python }}
        IMAGE_ARCHIVE: ${{ runner.temp }}/budwood-image.tar
      run: exec "${INPUT_PYTHON:-$RUNNER_TEMP/budwood/bin/python}" -I -m budwood_action

    - name: Save the image
      if: ${{ !cancelled() && steps.handle.outputs.image-saved == 'true' }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/budwood-image.tar
        key: ${{ steps.names.outputs.image }}${{ github.run_id }}
