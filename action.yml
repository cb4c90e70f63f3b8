name: cordon
description: Vet an MCP server in a sandbox, fail on serious findings, and report them to code scanning

inputs:
  target:
    description: The folder, package or other target to vet
    default: .
  mode:
    description: analyze runs the server in a sandbox; scan runs none of its code
    default: analyze
  fail-on:
    description: The lowest severity that fails the job
    default: high
  allow-incomplete:
    description: Pass even if the run was incomplete, as when the server did not start
    default: "false"
  ignore:
    description: A file of accepted findings
    default: ""
  arguments:
    description: More arguments for cordon, one a line
    default: ""
  upload-sarif:
    description: Upload the findings to code scanning, which needs the permission security-events write
    default: "true"

outputs:
  verdict:
    description: hostile, vulnerable, incomplete, caution, unverified or clean
    value: ${{ steps.vet.outputs.verdict }}
  run-dir:
    description: The run folder, with report.html and the evidence
    value: ${{ steps.vet.outputs.run-dir }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build cordon
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        CGO_ENABLED=0 go build -o "$RUNNER_TEMP/cordon" ./cmd/cordon
        sudo install "$RUNNER_TEMP/cordon" /usr/local/bin/cordon
        if [ -e /etc/apparmor.d/abi/4.0 ]; then
          sudo apparmor_parser --replace deploy/cordon.apparmor
        fi
    - name: Vet the server
      id: vet
      shell: bash
      # Inputs travel as variables, so that none is ever read as shell code.
      env:
        TARGET: ${{ inputs.target }}
        MODE: ${{ inputs.mode }}
        FAIL_ON: ${{ inputs.fail-on }}
        ALLOW_INCOMPLETE: ${{ inputs.allow-incomplete }}
        IGNORE: ${{ inputs.ignore }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: '"$GITHUB_ACTION_PATH/deploy/action.sh"'
    - name: Upload to code scanning
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.vet.outputs.sarif != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.vet.outputs.sarif }}
        category: cordon ${{ inputs.target }}
