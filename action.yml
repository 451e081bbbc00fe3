name: stackscan
description: Check Pulumi stacks with stackscan, and write the report to the job's summary
branding: { icon: layers, color: blue }

inputs:
  args:
    description: >-
      The command line, such as `upgrade state/ --to aws@7.2.0`. Quotes group words, and no shell
      sees it. The report is Markdown unless this has a `--format`. Without this, stackscan is only installed.
    default: ""
  working-directory:
    description: Where to run it
    default: .
  version:
    description: >-
      The tag of the release to download. By default it is the action's own tag; at a branch or a
      commit, stackscan is built with the runner's Rust.
    default: ""
  server-url:
    description: >-
      The GitHub server that has this action's repository and its releases. Set it if you keep a copy
      of the action on GitHub Enterprise Server.
    default: https://github.com
  token:
    description: >-
      A token for that server, which a private repository needs. The default is the job's own
      token if the job runs on that server, and otherwise none.
    default: ""

outputs:
  status:
    description: stackscan's exit status, with which the step also ends
    value: ${{ steps.run.outputs.status }}
  report:
    description: The path of the report
    value: ${{ steps.run.outputs.report }}

runs:
  using: composite
  steps:
    - name: Install stackscan
      shell: bash
      env:
        ACTION_REF: ${{ github.action_ref }}
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        VERSION: ${{ inputs.version }}
        SERVER_URL: ${{ inputs.server-url }}
        TOKEN: ${{ inputs.token || (inputs.server-url == github.server_url && github.token || '') }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
    - name: Run stackscan
      id: run
      if: inputs.args != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
