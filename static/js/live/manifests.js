// Manifests from the fields of the two forms. The server checks them as it does any others.

const GPU = "nvidia.com/gpu";

export function namesOf({ name, copies }) {
  return Number(copies) === 1 ? [name] : Array.from({ length: Number(copies) }, (_, index) => `${name}-${index + 1}`);
}

const list = (items) => ({ apiVersion: "v1", kind: "List", items });
const gpusOf = ({ gpus }) => (Number(gpus) ? { [GPU]: gpus } : {});

export function podsFrom(fields) {
  const value = Number(fields.priority);
  const className = `priority-${value < 0 ? "minus-" : ""}${Math.abs(value)}`;
  const classes = value ? [{ apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name: className }, value }] : [];
  const resources = { requests: { cpu: fields.cpu, memory: fields.memory }, limits: gpusOf(fields) };
  const spec = {
    containers: [{ name: "main", image: "registry.example.com/app:1", resources }],
    // As the ExtendedResourceToleration admission plugin would add.
    tolerations: Number(fields.gpus) ? [{ key: GPU, operator: "Exists", effect: "NoSchedule" }] : [],
    ...(value ? { priorityClassName: className } : {}),
  };
  const pod = (name) => ({ apiVersion: "v1", kind: "Pod", metadata: { name, namespace: fields.namespace }, spec });
  return list([...classes, ...namesOf(fields).map(pod)]);
}

export function nodesFrom(fields) {
  const room = { cpu: fields.cpu, memory: fields.memory, "ephemeral-storage": "100Gi", pods: "110", ...gpusOf(fields) };
  const labels = {
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": "amd64",
    ...(fields.zone ? { "topology.kubernetes.io/zone": fields.zone } : {}),
    ...Object.fromEntries(fields.labels.split(/[\s,]+/).filter(Boolean).map(label)),
  };
  const status = { capacity: room, allocatable: room, conditions: [{ type: "Ready", status: "True" }] };
  const node = (name) => ({ apiVersion: "v1", kind: "Node", metadata: { name, labels: { "kubernetes.io/hostname": name, ...labels } }, status });
  return list(namesOf(fields).map(node));
}

function label(text) {
  const [key, ...value] = text.split("=");
  if (!value.length) throw new Error(`The label “${text}” is not KEY=VALUE.`);
  return [key, value.join("=")];
}
