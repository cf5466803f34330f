# The object behind a wait. README.md in this folder gives the format.
- name: selector-matches-nothing
  about: The answer names the label that no node has.
  needs: {hub: true}
  pod:
    nodeSelector: {disk: nvme}
    containers: &sleeper [{name: app, command: [tini, --, sleep, "999"]}]
  steps: [{sleep: 3}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: no_node_has_label}
    blames: [disk, nvme]
    herringOf: [taint_not_tolerated]

- name: selector-names-another-arch
  about: The nodes have the label, with another value. The pod also asks for a scheduler by its usual name.
  needs: {hub: true}
  pod:
    schedulerName: default-scheduler
    nodeSelector: {kubernetes.io/arch: arm64}
    containers: *sleeper
  steps: [{sleep: 3}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: no_node_has_label}
    blames: [kubernetes.io/arch=amd64]
    herringOf: [scheduler_absent]

- name: node-cordoned
  about: The only node is cordoned.
  needs: {hub: true}
  alone: true
  before: [{kubectl: [cordon, node1]}]
  after: [{kubectl: [uncordon, node1]}]
  pod:
    containers: *sleeper
  steps: [{sleep: 3}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: nodes_cordoned}
    blames: [node1, uncordon]
    herringOf: [taint_not_tolerated]

- name: host-port-taken
  about: Another pod has the host port. The pod also requests memory, of which there is enough.
  needs: {hub: true}
  objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: gateway, labels: {}}
    spec: {containers: [{name: app, image: "localhost/busybox:lab", command: [tini, --, sleep, "999"], ports: [{containerPort: 80, hostPort: 31777}]}]}
  before: [{kubectl: [wait, pod/gateway, --for=condition=PodScheduled, --timeout=120s]}]
  pod:
    containers: [{name: app, command: [sleep, "999"], ports: [{containerPort: 80, hostPort: 31777}], resources: {requests: {memory: 8Mi}}}]
  steps: [{sleep: 3}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: host_port_taken}
    blames: ["31777", gateway]
    herringOf: [no_room]

- name: device-not-offered
  about: No node has the device. Its host port is free, and no pod has the labels that it avoids.
  needs: {hub: true}
  pod:
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}
    containers: [{name: app, command: [sleep, "999"], ports: [{containerPort: 80, hostPort: 31778}], resources: {limits: {example.com/gpu: 1}}}]
  steps: [{sleep: 3}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: no_room}
    blames: [example.com/gpu, device plugin]
    herringOf: [host_port_taken, pod_affinity_unmet, no_node_has_label]

- name: anti-affinity-leaves-no-node
  about: It must not share a node with a cache, and the only node has one.
  needs: {hub: true}
  objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: cache-0, labels: {app: cache}}
    spec: {containers: [{name: app, image: "localhost/busybox:lab", command: [tini, --, sleep, "999"]}]}
  before: [{kubectl: [wait, pod/cache-0, --for=condition=PodScheduled, --timeout=120s]}]
  pod:
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}
    containers: *sleeper
  steps: [{sleep: 3}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: pod_affinity_unmet}
    blames: [app=cache, cache-0]

- name: scheduler-not-installed
  about: No scheduler of that name runs, so no Event or condition says anything.
  needs: {hub: true}
  pod:
    schedulerName: batch-scheduler
    containers: *sleeper
  steps: [{sleep: 62}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: scheduler_absent}
    blames: [batch-scheduler]

- name: r-pending-for-ever
  about: The claim names a StorageClass that this cluster does not have, so it never binds.
  needs: {hub: true}
  objects:
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: leases}, spec: {storageClassName: fast-ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 16Mi}}}}
  pod:
    volumes: [{name: state, persistentVolumeClaim: {claimName: leases}}]
    containers: *sleeper
  steps: [{sleep: 3}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: storage_class_missing}
    blames: [fast-ssd, leases]
    herringOf: [claim_missing, volume_not_provisioned, no_matching_volume]

- name: claim-misspelt
  about: The claim is there, under a name that is one letter off.
  needs: {hub: true}
  objects:
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: leases}, spec: {storageClassName: fast-ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 16Mi}}}}
  pod:
    volumes: [{name: state, persistentVolumeClaim: {claimName: lease}}]
    containers: *sleeper
  steps: [{sleep: 3}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: claim_missing}
    blames: [lease, leases]
    herringOf: [storage_class_missing]

- name: volume-too-small
  about: Volumes of this class are made by hand, with no StorageClass object, and the only one is too small.
  needs: {hub: true}
  objects:
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: small-disk}
    spec:
      storageClassName: small-disk
      accessModes: [ReadWriteOnce]
      capacity: {storage: 16Mi}
      hostPath: {path: /tmp/small-disk, type: DirectoryOrCreate}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: archive}, spec: {storageClassName: small-disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  pod:
    volumes: [{name: state, persistentVolumeClaim: {claimName: archive}}]
    containers: *sleeper
  steps: [{sleep: 3}]
  after: [{kubectl: [delete, pv/small-disk, --wait=false]}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: no_matching_volume}
    blames: [1Gi, 16Mi]
    herringOf: [storage_class_missing]

- name: driver-not-installed
  about: The scheduler has chosen a node and waits in silence for a provisioner that does not run.
  needs: {hub: true}
  objects:
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: cloud-disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: cloud-disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 16Mi}}}}
  pod:
    volumes: [{name: state, persistentVolumeClaim: {claimName: data}}]
    containers: *sleeper
  steps: [{sleep: 62}]
  after: [{kubectl: [delete, storageclass/cloud-disk, --wait=false]}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: volume_not_provisioned}
    blames: [disk.example.com]

- name: volume-in-another-zone
  about: The volume is in a zone that has no node.
  needs: {hub: true}
  objects:
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: north-disk}
    spec:
      storageClassName: north-disk
      accessModes: [ReadWriteOnce]
      capacity: {storage: 16Mi}
      hostPath: {path: /tmp/north-disk, type: DirectoryOrCreate}
      nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [north]}]}]}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: north-disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 16Mi}}}}
  before: [{kubectl: [wait, pvc/data, "--for=jsonpath={.status.phase}=Bound", --timeout=120s]}]
  pod:
    volumes: [{name: state, persistentVolumeClaim: {claimName: data}}]
    containers: *sleeper
  steps: [{sleep: 3}]
  after: [{kubectl: [delete, pv/north-disk, --wait=false]}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: volume_out_of_reach}
    blames: [topology.kubernetes.io/zone=north]
    herringOf: [claim_in_use]

- name: claim-held-by-another-pod
  about: Only one pod may use the claim, and another does. The volume is on the only node.
  needs: {hub: true}
  objects:
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: solo-disk}
    spec:
      storageClassName: solo-disk
      accessModes: [ReadWriteOncePod]
      capacity: {storage: 16Mi}
      hostPath: {path: /tmp/solo-disk, type: DirectoryOrCreate}
      nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node1]}]}]}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: solo-disk, accessModes: [ReadWriteOncePod], resources: {requests: {storage: 16Mi}}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: writer, labels: {}}
    spec: {volumes: [{name: state, persistentVolumeClaim: {claimName: data}}], containers: [{name: app, image: "localhost/busybox:lab", command: [tini, --, sleep, "999"]}]}
  before: [{kubectl: [wait, pod/writer, --for=condition=PodScheduled, --timeout=120s]}]
  pod:
    volumes: [{name: state, persistentVolumeClaim: {claimName: data}}]
    containers: *sleeper
  steps: [{sleep: 3}]
  after: [{kubectl: [delete, pv/solo-disk, --wait=false]}]
  expect:
    findings: [unschedulable]
    causes: {unschedulable: claim_in_use}
    blames: [writer, ReadWriteOncePod]
    herringOf: [volume_out_of_reach]

- name: key-missing
  about: The ConfigMap is there, and lacks the key.
  objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast}}
  pod:
    containers: [{name: app, command: [sleep, "999"], env: [{name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: speed}}}]}]
  steps: [{waiting: CreateContainerConfigError}]
  expect:
    findings: [config_missing]
    causes: {config_missing: key_not_found}
    blames: [settings, speed]
    herringOf: [config_not_found]

- name: image-not-on-the-node
  about: The image was never loaded, and may not be pulled.
  pod:
    containers: [{name: app, image: "localhost/absent:v1", imagePullPolicy: Never}]
  steps: [{waiting: ErrImageNeverPull}]
  expect:
    findings: [image_pull_failed]
    causes: {image_pull_failed: image_not_found}
    blames: [imagePullPolicy]
    herringOf: [registry_unreachable]
