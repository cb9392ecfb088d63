name: eks-auditor
description: Fails a pull request that would break a connection of an EKS cluster, and keeps one comment up to date.

inputs:
  cluster:
    description: The cluster's name. It is read with the job's AWS credentials.
  snapshot:
    description: A stored snapshot, in place of the live cluster.
  plan:
    description: A file with the output of `terraform show -json`.
  manifests:
    description: Files or folders of rendered manifests, one a line.
  namespace:
    description: For the manifests' objects that name none.
  config:
    description: The config file.
  flags:
    description: Further flags of `eks-auditor audit`, such as `--allow-unknown 'webhook-*'`.
  token:
    description: The job's or an app's token, which writes the comment. Empty for no comment.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Build eks-auditor
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        if [ ! -f dist/cli/cli.js ]; then
          npm ci --ignore-scripts --include dev --no-audit --no-fund
          npm run --silent build -- cli
        fi

    # Inputs reach the scripts as variables, so that none can be run as code.
    - name: Preview the change
      shell: bash
      env:
        CLUSTER: ${{ inputs.cluster }}
        SNAPSHOT: ${{ inputs.snapshot }}
        PLAN: ${{ inputs.plan }}
        MANIFESTS: ${{ inputs.manifests }}
        NAMESPACE: ${{ inputs.namespace }}
        CONFIG: ${{ inputs.config }}
        FLAGS: ${{ inputs.flags }}
      run: |
        report="$RUNNER_TEMP/eks-auditor.md"
        rm -f "$report"
        if [[ ! "$PLAN$MANIFESTS" =~ [^[:space:]] ]]; then
          echo '::error::eks-auditor needs a plan or manifests to preview.'
          exit 2
        fi
        args=(--format markdown --output "$report")
        add() { if [ -n "$2" ]; then args+=("$1=$2"); fi; }
        add --cluster "$CLUSTER"
        add --snapshot "$SNAPSHOT"
        add --with-plan "$PLAN"
        add --namespace "$NAMESPACE"
        add --config "$CONFIG"
        while read -r path; do add --with-manifests "$path"; done <<< "$MANIFESTS"
        # xargs honours quotes and expands nothing.
        flags=$(xargs printf '%s\n' <<< "$FLAGS")
        while read -r flag; do if [ -n "$flag" ]; then args+=("$flag"); fi; done <<< "$flags"
        node "$GITHUB_ACTION_PATH/dist/cli/cli.js" audit "${args[@]}"

    - name: Report it
      if: ${{ !cancelled() }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        PREVIEW: ${{ github.workflow }} ${{ github.job }} ${{ inputs.cluster }} ${{ inputs.snapshot }} ${{ inputs.plan }} ${{ inputs.manifests }} ${{ inputs.namespace }} ${{ inputs.config }} ${{ inputs.flags }}
      run: |
        report="$RUNNER_TEMP/eks-auditor.md"
        # An earlier verdict must not stand for a commit that was never previewed.
        if [ ! -s "$report" ]; then
          printf '%s\n' '## eks-auditor: the preview did not run' '' "The job's log says why." > "$report"
        fi
        cat "$report" >> "$GITHUB_STEP_SUMMARY"
        if [ -z "$GH_TOKEN" ] || [ -z "$PULL_REQUEST" ]; then exit 0; fi

        # Each preview of a matrix keeps a comment of its own.
        MARKER="<!-- eks-auditor:$(cksum <<< "$PREVIEW" | tr ' ' -) -->"
        export MARKER
        { echo "$MARKER"; cat "$report"; } > "$report.comment"
        issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
        comment() {
          local own='.[] | select(.user.type == "Bot" and (.body | startswith(env.MARKER))) | .id'
          id=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$own" | tail -n 1) || return
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@"$report.comment"
          else
            gh api --silent "$issues/$PULL_REQUEST/comments" --field body=@"$report.comment"
          fi
        }
        # The preview alone decides the job.
        comment || echo "::warning::eks-auditor could not comment. The job's summary has the result."
