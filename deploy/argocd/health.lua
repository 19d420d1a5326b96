-- Argo CD's health check for every kind of rackwright.io. It uses no library, since Argo CD opens few.

local status = obj.status or {}

local function health(state, message)
  return { status = state, message = message or "" }
end

if obj.kind == "ClusterOperation" or obj.kind == "ClusterBackup" then
  -- Somebody chose to cancel, so that is no failure.
  local ended = { Succeeded = "Healthy", Cancelled = "Healthy", Failed = "Degraded" }
  return health(ended[status.phase or ""] or "Progressing", status.message)
end

if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
  return health("Progressing", "The operator has not seen this spec yet")
end

local function condition(kind, value)
  for _, found in ipairs(status.conditions or {}) do
    if found.type == kind and found.status == value then
      return found
    end
  end
  return nil
end

local waiting = status.waiting and status.waiting.message
local failure = condition("Accepted", "False") or condition("Error", "True")

if failure then
  return health("Degraded", failure.message)
elseif status.phase == "Stopped" then
  return health("Suspended", "The cluster is stopped")
elseif condition("Paused", "True") then
  return health("Suspended", "The cluster is paused")
elseif condition("Ready", "True") then
  return health("Healthy", status.readyOfDesired .. " members are ready")
elseif status.waiting and (status.waiting.check == "rollout-limit" or status.waiting.check == "maintenance-window") then
  return health("Suspended", waiting)
elseif status.phase == "Degraded" and not condition("Progressing", "True") then
  return health("Degraded", waiting)
end
return health("Progressing", waiting)
