# Keys for k9s. Copy this file into ~/.config/k9s/plugins/ (on macOS, ~/Library/Application Support/k9s/plugins/).
# It needs `kubectl vitals`, sh and less. Names reach the shell as arguments, and never as part of its script.
plugins:
  podvitals-why:
    shortCut: Shift-W
    description: Why
    scopes: [pods, deployments, statefulsets, daemonsets, replicasets, jobs, cronjobs]
    command: env
    background: false
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - COLUMNS=$(tput cols) CLICOLOR_FORCE=1 kubectl vitals "$@" 2>&1 | LESS= less -R
      - sh
      - why
      - $RESOURCE_NAME/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
  podvitals-timeline:
    shortCut: Shift-Y
    description: Timeline
    scopes: [pods, deployments, statefulsets, daemonsets, replicasets, jobs, cronjobs]
    command: env
    background: false
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - COLUMNS=$(tput cols) CLICOLOR_FORCE=1 kubectl vitals "$@" 2>&1 | LESS= less -R
      - sh
      - timeline
      - $RESOURCE_NAME/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
