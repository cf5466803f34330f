apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
resolvConf: ""
clusterDNS: [10.77.0.1]
clusterDomain: cluster.local
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# The default of five minutes would keep the next scenario off the node after an eviction.
evictionPressureTransitionPeriod: 5s
