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
