name: Geness
description: Repeats the proofs of a change's Geness tasks or, if it has none, proves the change by running its tests.
inputs:
  base:
    description: The commit or branch that the change is compared with. By default, the event decides.
    default: ""
  run:
    description: For a change with no task, the commands that run the tests, one on each line.
    default: ""
  refactor:
    description: For a change with no task, "true" if no test needs to detect the change.
    default: "false"
  network:
    description: For a change with no task, "true" if the tests need the network.
    default: "false"
  working-directory:
    description: The project's folder.
    default: "."
  token:
    description: Fetches the history and reads the labels. The step that runs the tests doesn't get it.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11 - 3.15"
        # The project's tests keep the Python that the job chose.
        update-environment: false
    # With -I, no module of the project can stand in for one of Python's or Geness's.
    - id: install
      name: Install Geness
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/geness"
        "$RUNNER_TEMP/geness/bin/python" -I -m pip install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - id: prepare
      name: Find the base, and set up the sandbox
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/geness/bin/python" -I -X utf8 -m geness.commands.ci.github_action prepare
    - id: judge
      name: Prove the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GENESS_INPUT_BASE: ${{ steps.prepare.outputs.base }}
        GENESS_INPUT_LABELS: ${{ steps.prepare.outputs.labels }}
        GENESS_INPUT_RUN: ${{ inputs.run }}
        GENESS_INPUT_REFACTOR: ${{ inputs.refactor }}
        GENESS_INPUT_NETWORK: ${{ inputs.network }}
      run: |
        "$RUNNER_TEMP/geness/bin/python" -I -X utf8 -m geness.commands.ci.github_action judge
