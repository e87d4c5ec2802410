name: Precedent check
description: Judges a pull request's manifests by what such changes did before, and fails on a hold.
inputs:
  manifests:
    description: A file or folder of rendered manifests.
    required: true
  old:
    description: The same manifests from the base branch. Without them, the cluster's objects are used.
    default: ""
  history:
    description: A file or folder from `precedent export`. Without one, the cluster's records are used.
    default: ""
  namespace:
    description: The namespace of objects that name none.
    default: ""
  fail-on:
    description: The verdict that fails the job, hold or canary.
    default: hold
  comment:
    description: Keep one comment on the pull request up to date. This needs the pull-requests write permission.
    default: "true"
  token:
    description: The token to comment with.
    default: ${{ github.token }}
outputs:
  verdict:
    description: Hold, Canary, Unknown or Proceed.
    value: ${{ steps.check.outputs.verdict }}
  score:
    description: The risk, from 0 to 100.
    value: ${{ steps.check.outputs.score }}
runs:
  using: composite
  steps:
    - name: Build Precedent, unless it is installed
      shell: bash
      run: command -v precedent || cargo install --locked --bin precedent --path "$GITHUB_ACTION_PATH"
    - name: Check
      id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/run"'
      env:
        INPUT_MANIFESTS: ${{ inputs.manifests }}
        INPUT_OLD: ${{ inputs.old }}
        INPUT_HISTORY: ${{ inputs.history }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
