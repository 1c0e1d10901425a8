name: culint
description: Find CUDA host checks, architecture guards, inline PTX and build lists that disagree.
branding:
  icon: cpu
  color: green

inputs:
  args:
    description: Paths and flags for `culint check`, quoted as in a shell. Nothing in them is expanded.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  sarif-file:
    description: Also write SARIF to this file, for upload to code scanning.
    default: ""
  diff-base:
    description: Put `culint diff` against this revision in the job summary. Empty turns that off.
    default: ${{ github.event.pull_request.base.sha }}
  diff-args:
    description: Paths and flags for `culint diff`, quoted as in a shell.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install culint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/culint"
        "$RUNNER_TEMP/culint/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Summarise what the change does to each GPU
      if: inputs.diff-base != ''
      continue-on-error: true
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DIFF_BASE: ${{ inputs.diff-base }}
        DIFF_ARGS: ${{ inputs.diff-args }}
      run: |
        if ! git rev-parse --verify --quiet --end-of-options "$DIFF_BASE^{commit}" > /dev/null; then
          git fetch --quiet --no-tags --depth=1 --end-of-options origin "$DIFF_BASE"
          DIFF_BASE=$(git rev-parse FETCH_HEAD)
        fi
        export DIFF_BASE
        "$RUNNER_TEMP/culint/bin/python" -I - >> "$GITHUB_STEP_SUMMARY" <<'END'
        import os, shlex, sys
        from culint.cli.main import run
        words = shlex.split(os.environ["DIFF_ARGS"])
        sys.argv[1:] = ["diff", os.environ["DIFF_BASE"], "--output-format", "markdown", "--exit-zero", *words]
        run()
        END

    - name: Run culint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        bin="$RUNNER_TEMP/culint/bin"
        "$bin/python" -I -c 'import os, shlex; print(*shlex.split(os.environ["ARGS"]) or ["."], sep="\n")' > "$RUNNER_TEMP/culint-args"
        words=()
        while IFS= read -r word; do words+=("$word"); done < "$RUNNER_TEMP/culint-args"
        if [ -n "$SARIF_FILE" ]; then
          "$bin/culint" check --output-format sarif --exit-zero --quiet "${words[@]}" > "$SARIF_FILE"
        fi
        "$bin/culint" check --output-format github "${words[@]}"
