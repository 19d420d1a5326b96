# Starts Kubernetes with $1 nodes, on version $2 of IP. Runs once, in $LAB_STATE, as root of the lab's new namespaces.
set -euo pipefail
nodes=$1 lab=$(dirname "$0")

# `pod_network` is a format, for a node's number and then an address's.
if [[ $2 == 6 ]]; then
  pod_network=fd00:200::%d:%d prefix=64 anywhere=::/0 services=fd00:96::/112 api=fd00:96::1 in_url=[%s]
  settings=(net.ipv6.conf.all.forwarding=1 net.bridge.bridge-nf-call-ip6tables=1) at_once=nodad
else
  pod_network=10.200.%d.%d prefix=16 anywhere=0.0.0.0/0 services=10.96.0.0/16 api=10.96.0.1 in_url=%s
  settings=(net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1) at_once=
fi
address() { printf "$pod_network" "$1" "$2"; }
url() { printf "https://$in_url:%d" "$1" "$2"; }
host=$(address 0 1)

# start NAME COMMAND...: leaves daemons/NAME.pid, and a script that starts the daemon again when run by `setsid --fork`.
start() {
  local name=$1
  shift
  cat >"daemons/$name" <<END
#!/bin/bash
cd ${LAB_STATE@Q}
echo \$\$ >daemons/$name.pid
exec ${*@Q} </dev/null >>log/$name.log 2>&1
END
  chmod +x "daemons/$name"
  setsid --fork "daemons/$name"
}

# await DAEMON COMMAND...: polls until the command succeeds, and gives up early if the daemon behind it ends.
await() {
  local daemon=$1 deadline=$((SECONDS + 180))
  shift
  until "$@" >log/await.log 2>&1; do
    if ((SECONDS > deadline)) || { [[ -s daemons/$daemon.pid ]] && ! kill -0 "$(<"daemons/$daemon.pid")"; }; then
      echo "gave up waiting for: $*"
      tail -n 20 log/await.log "log/$daemon.log"
      return 1
    fi
    sleep 0.2
  done
}

private_host() {
  mount -t proc proc /proc
  for folder in /run /var/lib /var/log /usr/libexec; do mount -t tmpfs tmpfs $folder; done
  printf 'nameserver %s\nsearch svc.cluster.local\n' $host >resolv.conf
  # Where this is a link into /run, its target has just been hidden.
  local resolver
  resolver=$(realpath --canonicalize-missing /etc/resolv.conf)
  [[ -e $resolver ]] || install -D /dev/null "$resolver"
  mount --bind resolv.conf "$resolver"
  mount --make-rshared /
  ip link set lo up
  # Without an address of its own the bridge takes its lowest port's, which changes as pods come and go.
  ip link add cni0 address 02:00:0a:c8:00:01 type bridge mcast_snooping 0
  ip address add "$host/$prefix" dev cni0 $at_once
  ip link set cni0 up
  ip route add $anywhere dev cni0
  # Both settings belong to the lab's network namespace.
  sysctl -qw "${settings[@]}" ||
    { echo "the lab needs the kernel's bridge filter; run \`modprobe br_netfilter\`" && return 1; }
}

credentials() {
  openssl genrsa -out sa.key 2048 2>>log/openssl.log
  # rustls accepts no CA certificate as a server's own, so there are two.
  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=lab-ca -keyout ca.key -out ca.crt 2>>log/openssl.log
  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=lab -keyout api.key -out api.crt \
    -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=IP:$host,IP:$api,DNS:kubernetes.default.svc" 2>>log/openssl.log
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "$(url "$host" 6443)", certificate-authority-data: $(base64 -w0 ca.crt)}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
current-context: lab
END
}

control_plane() {
  # Kubernetes' own components use the administrator's token, so this logs only what pods write.
  cat >audit.yaml <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted, Panic]
rules:
  # A benchmark counts this one's reads too.
  - level: Metadata
    users: ["system:serviceaccount:rackwright-system:audited"]
  - level: Metadata
    userGroups: ["system:serviceaccounts"]
    verbs: [create, update, patch, delete, deletecollection]
END
  start etcd etcd --data-dir etcd --unsafe-no-fsync --experimental-watch-progress-notify-interval=1s
  start apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=$host \
    --tls-cert-file=api.crt --tls-private-key-file=api.key --token-auth-file=tokens.csv --authorization-mode=RBAC \
    --service-account-key-file=sa.key --service-account-signing-key-file=sa.key \
    --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=$services \
    --kubelet-preferred-address-types=InternalIP --enable-admission-plugins=OwnerReferencesPermissionEnforcement \
    --audit-policy-file=audit.yaml --audit-log-path=log/audit.log --audit-log-maxsize=1000
  await apiserver kubectl get --raw /readyz
  start controller-manager kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --service-account-private-key-file=sa.key --root-ca-file=ca.crt --kube-api-qps=200 --kube-api-burst=400 \
    --pvclaimbinder-sync-period=1s
  start scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
}

networking() {
  cat >kube-proxy.yaml <<END
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
hostnameOverride: node-1
clientConnection: {kubeconfig: "$KUBECONFIG"}
# The zeros keep it from tuning the machine.
oomScoreAdj: 0
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
END
  start kube-proxy kube-proxy --config=kube-proxy.yaml
  # It keeps answers for as long as the stock one does.
  cat >Corefile <<END
. {
  bind $host
  kubernetes cluster.local in-addr.arpa ip6.arpa {
    kubeconfig "$KUBECONFIG"
    ttl 30
  }
  cache 30
}
END
  start coredns coredns -conf Corefile
}

# storage_class NAME IS_DEFAULT EXPANDS
storage_class() {
  kubectl create --filename=- <<END
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: $1
  annotations: {storageclass.kubernetes.io/is-default-class: "$2"}
provisioner: lab.rackwright.io/local
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: $3
END
}

node() {
  local n=$1 folder=$LAB_STATE/node-$1 address
  address=$(address "$n" 1)
  mkdir -p "$folder/cni"
  ip address add "$address/$prefix" dev cni0 $at_once
  cat >"$folder/cni/10-lab.conflist" <<END
{"cniVersion": "1.0.0", "name": "node-$n", "plugins": [{"type": "bridge", "bridge": "cni0", "hairpinMode": true,
  "ipam": {"type": "host-local", "dataDir": "$folder/ipam", "routes": [{"dst": "$anywhere", "gw": "$host"}],
    "ranges": [[{"subnet": "$(address 0 0)/$prefix", "gateway": "$host",
      "rangeStart": "$(address "$n" 10)", "rangeEnd": "$(address "$n" 250)"}]]}}]}
END
  cat >"$folder/containerd.toml" <<END
version = 2
root = "$folder/containerd"
state = "/run/node-$n"
grpc.address = "/run/node-$n/containerd.sock"
[plugins."io.containerd.internal.v1.opt"]
path = "$folder/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.local/busybox:latest"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni = {bin_dir = "$lab/tools/cni", conf_dir = "$folder/cni"}
END
  cat >"$folder/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: "$address"
healthzPort: 0
podLogsDir: "$folder/pod-logs"
containerRuntimeEndpoint: unix:///run/node-$n/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
evictionHard: {memory.available: 10Mi}
imageGCHighThresholdPercent: 100
clusterDomain: cluster.local
clusterDNS: ["$host"]
resolvConf: ""
END
  start "containerd-$n" containerd --config "$folder/containerd.toml"
  await "containerd-$n" test -S "/run/node-$n/containerd.sock"
  start "kubelet-$n" kubelet --config "$folder/kubelet.yaml" --kubeconfig "$KUBECONFIG" --root-dir "$folder/kubelet" \
    --cert-dir "$folder/pki" --hostname-override "node-$n" --node-ip "$address" \
    --node-labels "topology.kubernetes.io/zone=zone-$n"
}

mkdir daemons log
private_host
credentials
control_plane
for n in $(seq "$nodes"); do node "$n"; done
networking
storage_class standard true true >/dev/null
storage_class fast false false >/dev/null
storage_class remount false true >/dev/null
start provisioner "$lab/xtask" provisioner

for n in $(seq "$nodes"); do await "kubelet-$n" kubectl wait --for=condition=Ready "node/node-$n" --timeout=5s; done
await controller-manager kubectl get serviceaccount/default configmap/kube-root-ca.crt
await kube-proxy kubectl get --raw /readyz --server="$(url $api 443)" --request-timeout=1s
await coredns timeout 1 getent hosts kubernetes.default.svc.cluster.local
