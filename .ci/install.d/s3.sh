# SeaweedFS, the S3 server that the s3:// tests run against. Sourced by .ci/run.
if ! command -v weed >/dev/null; then
    seaweedfs="$cache/seaweedfs"
    [ -x "$seaweedfs/bin/weed" ] || micromamba create --quiet --yes --prefix "$seaweedfs" --channel conda-forge seaweedfs
    export PATH="$PATH:$seaweedfs/bin"
fi
