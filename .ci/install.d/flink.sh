# Java for Flink, `ip` for its tests' network namespace, and Flink's plugin for checkpoints in S3. Sourced by .ci/run.
if ! command -v java >/dev/null || ! command -v ip >/dev/null || ! command -v mvn >/dev/null; then
    apt-get update -qq
    apt-get install -qq --yes --no-install-recommends openjdk-17-jre-headless iproute2 procps maven
fi
export FLINK_PLUGINS_DIR="${XDG_CACHE_HOME:-$HOME/.cache}/wakeline/flink-plugins"
if [ ! -f "$FLINK_PLUGINS_DIR/s3/flink-s3-fs-presto-2.3.0.jar" ]; then
    mvn --quiet --batch-mode dependency:copy \
        -Dartifact=org.apache.flink:flink-s3-fs-presto:2.3.0 -DoutputDirectory="$FLINK_PLUGINS_DIR/s3"
fi
