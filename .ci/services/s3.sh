# shellcheck shell=bash
# SeaweedFS's S3 gateway, with the bucket `bridge`. Exports the AWS_* variables that reach it.

install_s3() { install_conda seaweedfs_prefix seaweedfs seaweedfs=4.18; }

start_s3() {
  local port part ports=()
  port=$(free_port)
  AWS_SECRET_ACCESS_KEY=$(new_password)
  export AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID=bridge AWS_REGION=us-east-1 AWS_ALLOW_HTTP=true
  export AWS_ENDPOINT=http://127.0.0.1:$port
  for part in {master,volume,filer}.port{,.grpc} s3.port.grpc; do ports+=("-$part=$(free_port)"); done
  spawn s3 AWS_ACCESS_KEY_ID=bridge AWS_SECRET_ACCESS_KEY="$AWS_SECRET_ACCESS_KEY" "${seaweedfs_prefix:?}/bin/weed" \
    server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.volumeSizeLimitMB=64 -master.raftHashicorp \
    -s3 -s3.port="$port" -s3.port.iceberg=0 "${ports[@]}"
  await s3 curl --fail --noproxy '*' --request PUT "$AWS_ENDPOINT/bridge" --aws-sigv4 aws:amz:us-east-1:s3 \
    --user "bridge:$AWS_SECRET_ACCESS_KEY" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD'
}
