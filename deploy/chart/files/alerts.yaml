# Prometheus rules. `namespace` is the operator's own, which tells shards apart.
groups:
  - name: billet
    rules:
      - alert: BilletAbsent
        expr: absent(billet_leader)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Prometheus sees no billet operator.
          description: Workloads run on, but nothing is made, changed or removed. Look at the Deployment named billet.
      - alert: BilletNoLeader
        expr: max by (namespace) (max_over_time(billet_leader[6h])) unless max by (namespace) (billet_leader) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica leads in {{ $labels.namespace }}.
          description: Workloads run on, but status is stale. See kubectl -n {{ $labels.namespace }} logs deploy/billet
      - alert: BilletCrdsOutdated
        expr: max by (namespace) (billet_crds_outdated) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The operator in {{ $labels.namespace }} is newer than the CRDs, and waits.
          description: Upgrade the release that has clusterResources.
      - alert: BilletAgentsDown
        expr: max by (namespace) (billet_machine_agents{state="Down"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The agents of {{ $value }} machines are not connected.
          description: Find them with kubectl get bmachine -A. If it is all of them, check the way to the gateway.
      - alert: BilletStalled
        expr: max by (namespace, kind) (billet_objects{state="Stalled", kind!="Task"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: billet has given up on {{ $value }} of the kind {{ $labels.kind }}.
          description: Find them with kubectl get billet -A, then run billet why NAME.
      - alert: BilletFaults
        expr: max by (namespace, kind, reason) (billet_faults{kind=~"Cloud|Machine|Unit"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.reason }} keeps {{ $value }} of the kind {{ $labels.kind }} from being Ready.'
          description: billet's docs/troubleshooting.md has a row for each reason.
      - alert: BilletLockHeld
        expr: max by (namespace) (billet_lock_held_seconds) > 3600
        labels: { severity: warning }
        annotations:
          summary: A hook has held its machine's lock for {{ $value | humanizeDuration }}.
          description: The other units there wait for it. kubectl get bunit -A shows it as Executing.
      - alert: BilletReconcileErrors
        expr: sum by (namespace, queue) (rate(billet_reconcile_seconds_count{result="error"}[10m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Reconciles in the queue {{ $labels.queue }} keep failing.
          description: The leader's log has each error.
      - alert: BilletQueueBacklog
        expr: max by (namespace, queue) (billet_queue_depth) > 100
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The queue {{ $labels.queue }} has {{ $value }} keys waiting.
          description: The API server or a cloud is slow, or this operator needs more CPU, or a second shard.
      - alert: BilletShardsOverlap
        expr: max by (namespace) (billet_namespaces_waiting) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The shard in {{ $labels.namespace }} selects {{ $value }} namespaces that another holds.
          description: Make the shards' selectors exclude each other.
