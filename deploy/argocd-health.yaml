# Without a health check, Argo CD shows billet's objects as healthy at once. To add this one:
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd-health.yaml
data:
  resource.customizations.health.billet.dev_Application: &check |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready = conditions.Ready or {}

    if (obj.metadata.annotations or {})["billet.dev/paused"] == "true" then
      return { status = "Suspended", message = "paused by the annotation billet.dev/paused" }
    end
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "billet has not seen this change yet" }
    end

    local health = "Progressing"
    if ready.reason == "Paused" then
      health = "Suspended"
    elseif (conditions.Stalled or {}).status == "True" then
      health = "Degraded"
    elseif ready.status == "True" then
      health = "Healthy"
    end
    return { status = health, message = ready.message }
  resource.customizations.health.billet.dev_Charm: *check
  resource.customizations.health.billet.dev_Cloud: *check
  resource.customizations.health.billet.dev_Machine: *check
  resource.customizations.health.billet.dev_Relation: *check
  resource.customizations.health.billet.dev_Task: *check
  resource.customizations.health.billet.dev_Unit: *check
