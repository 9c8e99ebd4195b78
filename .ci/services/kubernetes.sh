# shellcheck shell=bash
# A Kubernetes API server with its etcd, and no nodes. Exports KUBECONFIG, KUBECTL and HELM.

install_kubernetes() {
  install_conda kubernetes_prefix kubernetes kubernetes-{server,client}=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16
}

start_kubernetes() {
  local folder=$1 bin=${kubernetes_prefix:?}/bin etcd port token
  etcd=http://127.0.0.1:$(free_port)
  port=$(free_port)
  token=$(new_password)
  export KUBECONFIG=$folder/config KUBECTL=$bin/kubectl HELM=$bin/helm
  mkdir "${scratch:?}/etcd"
  spawn etcd "$bin/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "http://127.0.0.1:$(free_port)"
  await_url etcd "$etcd/health"
  echo "$token,admin,admin,system:masters" >"$folder/tokens"
  prepare kubernetes "$(dirname "${python:?}")/openssl" genrsa -out key 2048
  spawn kubernetes "$bin/kube-apiserver" --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$port" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certificates --token-auth-file tokens \
    --service-account-key-file key --service-account-signing-key-file key \
    --service-account-issuer https://127.0.0.1 --service-cluster-ip-range 10.0.0.0/24
  cat >"$KUBECONFIG" <<END
clusters: [{ name: it, cluster: { server: "https://127.0.0.1:$port", insecure-skip-tls-verify: true } }]
users: [{ name: it, user: { token: "$token" } }]
contexts: [{ name: it, context: { cluster: it, user: it } }]
current-context: it
END
  await kubernetes "$KUBECTL" --cache-dir "$folder/cache" get namespace default
}
